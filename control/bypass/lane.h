/* A lane: one opening of a bypass path. It has a device's queues, and a port on each worker that
 * owns some of them.
 *
 * Threading: only the control thread makes these calls.
 */
#pragma once

#include "control/bypass/bypass.h"
#include "packet/packet_port.h"

/* What the pointers lead to must outlive the lane. */
struct lane_setup {
	const struct bypass_options *options;
	const struct hub *hub;
	struct workers *workers;
	struct steering *steering; /* attached, if the path runs on bypass.interface */
	struct dpdk_device *device; /* open, if the path runs on dpdk.device */
};

/* Zeroed, it is closed, and the sockets carry everything. */
struct lane {
	enum bypass_path path;
	const char *device;
	struct workers *workers;
	struct steering *steering; /* only while it steers to this lane */
	struct watch *watch; /* if a kernel interface has its addresses and routes */
	struct station *station; /* otherwise */
	struct station *proposed; /* to replace that */
	const struct dpdk_device *borrowed; /* if it carries datagrams on dpdk.device */
	bool owns_queues;
	unsigned queue_count, attached_count;
	struct queue *queues[PORT_QUEUES_MAX];
	struct port *ports[WORKERS_MAX];
};

/* Returns once the lane serves. For BYPASS_DPDK, call bypass_device_prepare() first. A failure
 * leaves it closed. BYPASS_SOCKETS needs no lane, unless an open device that is not on loan from
 * the kernel has an exception interface: then all of that device's frames pass through. */
int lane_open(struct lane *lane, enum bypass_path path, const struct lane_setup *setup,
	      struct error *error);
/* Serves all that has been steered to the lane, and then closes it. */
void lane_close(struct lane *lane);

/* As bypass_propose() and bypass_conclude(). */
int lane_propose(struct lane *lane, const struct lane_setup *setup, struct listener_set listeners,
		 struct error *error);
void lane_conclude(struct lane *lane, bool is_accepted);

bool lane_busy_polls(const struct lane *lane);
bool lane_is_zero_copy(const struct lane *lane);
unsigned lane_receive_queues(const struct lane *lane);
uint64_t lane_drops(const struct lane *lane);
