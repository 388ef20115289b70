/* The burst interface on one receive ring and one transmit ring of a DPDK port. */
#pragma once

#include "dpdk/module/eth_port.h"
#include "dpdk/sizes.h"

#include <rte_spinlock.h>

struct dpdk_queue {
	struct queue queue;
	uint16_t port, ring;
	bool receives; /* otherwise it only sends, through another queue's ring */
	bool is_guarded; /* see burst_guard.h */
	rte_spinlock_t *send_lock; /* NULL if it has the transmit ring to itself */
	struct rte_mempool *pool;
	struct kernel_gate *gate; /* with queue.exception */
	struct rte_mbuf *received[BURST_MAX];
	struct frame_notes notes[BURST_MAX];
	unsigned backlog_count, blank_count;
	/* Those that wait, then the blanks on loan. */
	struct rte_mbuf *backlog[DPDK_BACKLOG_FRAMES];
};

/* All but close(), which is for whoever owns the port. */
extern const struct queue_ops dpdk_queue_ops;

static inline struct dpdk_queue *dpdk_queue_of(struct queue *queue)
{
	return container_of(queue, struct dpdk_queue, queue);
}

/* Queues a frame for the next flush, and takes it. Returns false if there is no room. */
bool dpdk_queue_append(struct dpdk_queue *self, struct rte_mbuf *frame);
