/* The burst interface on a DPDK port that has one queue each way. */
#pragma once

#include "dpdk/module.h"

/* After ours, since DPDK has macros of the same names and meanings. */
#include <rte_ethdev.h>

/* Frames that wait for room in the device's ring, so that a fan-out can be larger than it. */
#define BACKLOG_FRAMES 2048

struct dpdk_queue {
	struct queue queue;
	uint16_t port;
	bool is_guarded; /* see burst_guard.h */
	struct rte_mempool *pool;
	struct rte_mbuf *received[BURST_MAX];
	unsigned backlog_count, blank_count;
	struct rte_mbuf *backlog[BACKLOG_FRAMES]; /* those that wait, then the blanks on loan */

	struct rte_device *device; /* NULL until it has been probed */
	void (*closed)(void *context);
	void *context;
};

extern const struct queue_ops dpdk_queue_ops;

void dpdk_queue_close(struct queue *queue);

static inline struct dpdk_queue *dpdk_queue_of(struct queue *queue)
{
	return container_of(queue, struct dpdk_queue, queue);
}
