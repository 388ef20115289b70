/* Whether a NIC can be taken from the kernel with nothing lost. Nothing here changes anything. */
#pragma once

#include "control/nic/device.h"
#include "control/nic/stack.h"

/* Inspects the device, and fails unless `interface` is its. */
int vet_names(const struct pci_address *address, const char *interface, struct nic_device *device,
	      struct error *error);
/* Fails if taking the device would harm another, or cannot work. */
int vet_device(const struct nic_device *device, struct error *error);
/* Fails if something on the interface would be lost, or if it has a default route and not
 * `is_forced`. */
int vet_stack(struct netlink *netlink, const struct stack *stack, bool is_forced,
	      struct error *error);
