/* Queues through DPDK. It lives in a module that is loaded on first use, so that yodeld runs where
 * DPDK is not installed.
 *
 * Threading: only the control thread makes these calls.
 */
#pragma once

#include <net/ethernet.h>

#include "base/error.h"
#include "packet/queue.h"

/* DPDK's limit on ports, since each queue of an interface is a port of its own. */
#define DPDK_QUEUES_MAX 32
#define DPDK_DEVICE_MTU 1500

/* An open dpdk.device. */
struct dpdk_device {
	unsigned ifindex; /* of its exception interface; 0 if it has none */
	uint8_t mac[ETH_ALEN];
	struct queue *queue;
};

/* Loads the module and starts DPDK's environment, unless that has been done. `eal` is extra
 * arguments, separated by spaces. Call it before the others. */
int dpdk_start(const char *eal, struct error *error);

/* A queue of a kernel interface, through DPDK's af_xdp driver. It loads no XDP program. */
int dpdk_open_interface(const char *interface, unsigned index, struct queue **queue,
			struct error *error);

/* The one queue of a virtual device, such as "net_memif0,role=server". */
int dpdk_open_device(const char *device, uint8_t mac[ETH_ALEN], struct queue **queue,
		     struct error *error);
