/* A gate: one queue of the kernel interface that stands in for a device.
 *
 * Threading: the control thread opens and closes them; one worker uses each.
 */
#pragma once

#include "dpdk/module/eth_port.h"

struct kernel_gate {
	_Alignas(CACHE_LINE) const struct kernel_gate_ops *ops;
	int fd; /* readable, after rest(), when the kernel has sent something */
	struct rte_mempool *pool;
	unsigned frame_max; /* the longest frame that the device can send */
	_Atomic uint64_t unsent; /* frames from the kernel that were dropped */

	uint64_t next_look_ns; /* of a TAP */

	uint16_t port, ring; /* of virtio-user */
	bool is_resting;
	unsigned held_count;
	struct rte_mbuf *held[BURST_MAX]; /* what rest() found */
};

struct kernel_gate_ops {
	/* Takes the frame, unless it returns false. */
	bool (*give)(struct kernel_gate *gate, struct rte_mbuf *frame);
	/* Returns how many frames the kernel has sent. They are the caller's. */
	unsigned (*take)(struct kernel_gate *gate, struct rte_mbuf *frames[BURST_MAX],
			 uint64_t now_ns);
	/* As in struct exception_ops. */
	bool (*rest)(struct kernel_gate *gate);
};

/* The exception path of a struct dpdk_queue that has a gate. */
extern const struct exception_ops kernel_gate_exception_ops;

/* Each makes an interface, with a queue for each of `count` gates whose pool is set. A failure
 * leaves nothing open, and closing removes the interface. */

int tap_open(const char *interface, struct kernel_gate *gates, unsigned count, struct error *error);
void tap_close(struct kernel_gate *gates, unsigned count);

/* Close it with eth_port_close(). The pool must be in DPDK's own memory. */
int virtio_user_open(const char *interface, struct kernel_gate *gates, unsigned count,
		     struct eth_port *port, struct error *error);
