/* What sysfs says of a PCI network device. Nothing here changes one, or needs privilege. */
#pragma once

#include <net/if.h>
#include <stdbool.h>

#include "base/error.h"

#define PCI_DEVICES "/sys/bus/pci/devices"
#define PCI_DRIVERS "/sys/bus/pci/drivers"
#define VFIO_DRIVER "vfio-pci"

/* As sysfs writes it, such as 0000:3b:00.1. A domain can have up to eight digits. */
struct pci_address {
	char text[sizeof("00000000:00:00.0")];
};

struct nic_device {
	struct pci_address address;
	unsigned vendor_id, device_id, class_id; /* the class has 24 bits, as in 0x020000 */
	char driver[64]; /* of the PCI function, so virtio-pci for virtio-net; empty if none */
	int iommu_group, numa_node; /* -1 for none */
	unsigned virtual_functions; /* how many are enabled */
	unsigned interface_count; /* in this network namespace */
	char interface[IF_NAMESIZE]; /* the first of them, or empty */
};

/* Takes either case, with or without the domain. False if `text` is anything else. */
bool pci_address_parse(const char *text, struct pci_address *address);

/* -ENODEV if there is no such device. It describes a device of any class. */
int nic_device_inspect(const struct pci_address *address, struct nic_device *device,
		       struct error *error);
/* -ENODEV if there is no such interface, and -ENOTSUP if it is not a PCI device's. */
int nic_device_of_interface(const char *interface, struct nic_device *device, struct error *error);

bool nic_device_is_network(const struct nic_device *device);
/* Whether DPDK's own driver works beside the kernel's (mlx4, mlx5), which must then stay bound. */
bool nic_device_shares_driver(const struct nic_device *device);
/* Finds another device of its IOMMU group whose driver keeps VFIO from using the group. */
bool nic_device_find_rival(const struct nic_device *device, struct nic_device *rival);
