/* dpdk.device: a PCI or virtual device that DPDK drives and the kernel does not see. */
#pragma once

#include <net/ethernet.h>

#include "base/counters/outside.h"
#include "packet/queue.h"

#define DPDK_DEVICE_WORKERS_MAX 64

/* How frames pass between the device and the kernel. */
enum dpdk_exception {
	DPDK_EXCEPTION_AUTO, /* on a PCI device, virtio-user or else TAP; on a virtual one, none */
	DPDK_EXCEPTION_VIRTIO_USER,
	DPDK_EXCEPTION_TAP,
	DPDK_EXCEPTION_NONE,
};

struct dpdk_device_setup {
	const char *name; /* a PCI address in full, or a virtual device with its arguments */
	bool is_pci;
	unsigned worker_count;
	unsigned queue_count; /* at most worker_count; 0 for as many as the device and workers allow
			       */
	unsigned mtu;
	const uint8_t *mac; /* NULL for the device's own */
	enum dpdk_exception exception;
	const char *interface; /* a free name for the exception interface */
};

/* The module changes nothing here while it is open. */
struct dpdk_device {
	char driver[32];
	uint8_t mac[ETH_ALEN];
	unsigned mtu;
	int numa_node; /* -1 for none */
	bool checks_udp, sums_udp; /* its checksum offloads, for receiving and sending */
	enum dpdk_exception exception; /* never DPDK_EXCEPTION_AUTO */
	unsigned ifindex; /* of the exception interface; 0 if there is none */
	bool is_on_loan; /* from the kernel; for its owner to set */
	bool link_was_down; /* when its owner last looked */
	/* Each worker has a queue, which the device owns. The first `queue_count` receive; the
	 * others only send, through the transmit rings of those. */
	unsigned queue_count;
	struct queue *queues[DPDK_DEVICE_WORKERS_MAX];
};

struct dpdk_device_counters {
#define X(name, help) uint64_t name;
	DPDK_DEVICE_COUNTERS(X)
#undef X
};

struct dpdk_device_status {
	bool link_is_up;
	unsigned speed_mbps; /* 0 if it is unknown */
	struct dpdk_device_counters counters; /* since the device was opened */
};
