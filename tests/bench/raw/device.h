/* A device that yodel-bench drives itself, and the addresses that its frames carry. */
#pragma once

#include "packet/headers.h"
#include "packet/queue.h"
#include "tests/bench/plan.h"

#define IPV4_HEADERS_BYTES (ETH_HLEN + sizeof(struct ipv4_header) + sizeof(struct udp_header))
#define IPV6_HEADERS_BYTES (ETH_HLEN + sizeof(struct ipv6_header) + sizeof(struct udp_header))

#define DEVICE_QUEUES_MAX 256

/* Flow n has this source port plus n. They end below the kernel's ephemeral ports. */
#define FIRST_FLOW_PORT 10000
#define FLOWS_MAX 22000

struct device {
	/* Set by the caller. */
	struct endpoint server;
	uint32_t flow_count;

	/* Set by opening it. */
	const char *kind; /* for the report */
	struct ip local;
	uint8_t mac[ETH_ALEN], next_hop[ETH_ALEN];
	unsigned mtu;
	int link_fd; /* holds the XDP program on the interface; else left alone */
	unsigned queue_count;
	struct queue *queues[DEVICE_QUEUES_MAX]; /* frames leave by the first */
};

/* Each returns 0 or a negative errno. Either way, the caller closes the queues and the link. */
int device_open_xdp(struct device *device, const struct plan *plan, struct error *error);
int device_open_memif(struct device *device, const struct plan *plan, struct error *error);

/* Fills in `local`, `mac`, `next_hop` and `mtu`, as the kernel would for a datagram to `server`. */
int device_find_path(struct device *device, const struct plan *plan, unsigned ifindex,
		     struct error *error);
