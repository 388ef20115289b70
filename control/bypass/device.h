/* Opens dpdk.device: a DPDK port with a queue for each worker, and its exception interface, which
 * stands in for the device in the kernel.
 *
 * Threading: only the control thread makes these calls.
 */
#pragma once

#include "control/bypass/bypass.h"
#include "dpdk/dpdk.h"

/* What a NIC had under its kernel driver. */
struct taken_nic {
	const char *interface; /* a free name, for the exception interface to begin with */
	uint8_t mac[ETH_ALEN];
	unsigned mtu;
};

/* Starts DPDK, which gets one try: so call it after doctor_check_pci(), and before taking a NIC. */
int bypass_device_prepare(const struct bypass_options *options, struct error *error);

/* A PCI device must be bound to vfio-pci by now.
 *
 * With `nic`, the exception interface has that name, MAC and MTU, and is left down and without
 * addresses. It may be renamed; bring it up and give it addresses before opening a lane.
 * With NULL, for a virtual device or a NIC that the operator bound, it is up and has dpdk.address.
 *
 * A failure leaves nothing open. */
int bypass_device_open(const struct bypass_options *options, unsigned worker_count,
		       const struct taken_nic *nic, struct dpdk_device **device,
		       struct error *error);
/* Logs a change of its link, and makes that the exception interface's carrier. */
void bypass_device_follow_link(struct dpdk_device *device, const char *name);
/* Close its lane first. The exception interface goes, and nothing holds the device any more.
 * Accepts NULL. */
void bypass_device_close(struct dpdk_device *device);
