/* A DPDK queue at work, on a worker's thread. */
#include "dpdk/module/burst_guard.h"
#include "dpdk/module/dpdk_queue.h"

/* An lcore id gives the thread a cache in each pool. Without one it is only slower. */
static void queue_enter(UNUSED struct queue *queue)
{
	rte_thread_register();
}

static void queue_leave(struct queue *queue)
{
	struct dpdk_queue *self = dpdk_queue_of(queue);

	rte_pktmbuf_free_bulk(self->backlog, self->backlog_count + self->blank_count);
	self->backlog_count = self->blank_count = 0;
	rte_thread_unregister();
}

static unsigned queue_receive(struct queue *queue, struct bytes frames[BURST_MAX])
{
	struct dpdk_queue *self = dpdk_queue_of(queue);
	unsigned count;

	if (self->is_guarded)
		burst_guard_enter();
	count = rte_eth_rx_burst(self->port, 0, self->received, BURST_MAX);
	if (self->is_guarded)
		burst_guard_leave();
	for (unsigned i = 0; i < count; i++)
		frames[i] = bytes_of(rte_pktmbuf_mtod(self->received[i], void *),
				     rte_pktmbuf_data_len(self->received[i]));
	return count;
}

static void queue_release(struct queue *queue, unsigned count)
{
	rte_pktmbuf_free_bulk(dpdk_queue_of(queue)->received, count);
}

static unsigned queue_flush(struct queue *queue)
{
	struct dpdk_queue *self = dpdk_queue_of(queue);
	unsigned sent;

	if (!self->backlog_count)
		return 0;
	if (self->is_guarded)
		burst_guard_enter();
	sent = rte_eth_tx_burst(self->port, 0, self->backlog, (uint16_t)self->backlog_count);
	if (self->is_guarded)
		burst_guard_leave();
	self->backlog_count -= sent;
	if (sent)
		memmove(self->backlog, self->backlog + sent,
			(self->backlog_count + self->blank_count) * sizeof(struct rte_mbuf *));
	return self->backlog_count;
}

static unsigned queue_reserve(struct queue *queue, struct frame frames[BURST_MAX])
{
	struct dpdk_queue *self = dpdk_queue_of(queue);
	unsigned count = MIN(BACKLOG_FRAMES - queue_flush(queue), BURST_MAX);
	struct rte_mbuf **blanks = self->backlog + self->backlog_count;

	if (!count || rte_pktmbuf_alloc_bulk(self->pool, blanks, count))
		return 0;
	for (unsigned i = 0; i < count; i++)
		frames[i].data = rte_pktmbuf_mtod(blanks[i], uint8_t *);
	self->blank_count = count;
	return count;
}

static void queue_transmit(struct queue *queue, const struct frame *frames, unsigned count)
{
	struct dpdk_queue *self = dpdk_queue_of(queue);
	struct rte_mbuf **filled = self->backlog + self->backlog_count;

	for (unsigned i = 0; i < count; i++) {
		filled[i]->data_len = (uint16_t)frames[i].len;
		filled[i]->pkt_len = (uint32_t)frames[i].len;
	}
	self->backlog_count += count;
	self->blank_count -= count;
}

const struct queue_ops dpdk_queue_ops = {
	.enter = queue_enter,
	.leave = queue_leave,
	.receive = queue_receive,
	.release = queue_release,
	.reserve = queue_reserve,
	.transmit = queue_transmit,
	.flush = queue_flush,
	.close = dpdk_queue_close,
};
