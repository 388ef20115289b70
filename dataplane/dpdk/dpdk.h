/* Queues through DPDK. It lives in a module that is loaded on first use, so that yodeld runs where
 * DPDK is not installed.
 *
 * Threading: only the control thread makes these calls.
 */
#pragma once

#include "base/error.h"
#include "dpdk/device.h"
#include "xsk/xsk_socket.h"

/* DPDK's limit on ports, since each queue of an interface is a port of its own. */
#define DPDK_QUEUES_MAX 32

/* Loads the module and starts DPDK's environment, unless that has been done. `eal` is extra
 * arguments, separated by spaces. Call it before the others. It probes no device: `for_pci` gives
 * DPDK hugepages, and lets it take the one that dpdk_device_open() names. */
int dpdk_start(bool for_pci, const char *eal, struct error *error);

/* A queue of a kernel interface, through DPDK's af_xdp driver. It loads no XDP program. */
int dpdk_open_interface(const struct xsk_interface *interface, unsigned index, struct queue **queue,
			struct error *error);

/* A failure leaves nothing open. The exception interface begins down, and has yet to be given the
 * device's MAC and MTU. */
int dpdk_device_open(const struct dpdk_device_setup *setup, struct dpdk_device **device,
		     struct error *error);
/* No worker may still have one of its queues. */
void dpdk_device_close(struct dpdk_device *device);
/* Asks the device, which may be at work. */
struct dpdk_device_status dpdk_device_status(const struct dpdk_device *device);
/* The counters of every device that has been closed, and of the open one unless that is NULL. */
struct dpdk_device_counters dpdk_device_totals(const struct dpdk_device *device);
