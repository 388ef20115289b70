/* A DPDK queue at work, on a worker's thread. */
#include "dpdk/module/burst_guard.h"
#include "dpdk/module/dpdk_queue.h"
#include "dpdk/module/mbuf_checksum.h"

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

/* "None" is virtio's word for a checksum that a sender on the same machine never computed. */
static struct frame_notes read_notes(const struct rte_mbuf *frame)
{
	uint64_t ip = frame->ol_flags & RTE_MBUF_F_RX_IP_CKSUM_MASK;
	uint64_t udp = frame->ol_flags & RTE_MBUF_F_RX_L4_CKSUM_MASK;

	return (struct frame_notes){
		.ip_checksum_is_good = ip == RTE_MBUF_F_RX_IP_CKSUM_GOOD,
		.udp_checksum_is_good =
			udp == RTE_MBUF_F_RX_L4_CKSUM_GOOD || udp == RTE_MBUF_F_RX_L4_CKSUM_NONE,
		.vlan_was_stripped = frame->ol_flags & RTE_MBUF_F_RX_VLAN_STRIPPED,
		.vlan_tci = frame->vlan_tci,
	};
}

/* A buffer holds the MTU, but gve fills at most 4 KiB of each and chains the rest. A frame that is
 * too long to join is cut short, and fails the check of its lengths. */
static struct bytes whole_frame(struct rte_mbuf *frame)
{
	rte_pktmbuf_linearize(frame);
	return bytes_of(rte_pktmbuf_mtod(frame, void *), rte_pktmbuf_data_len(frame));
}

static unsigned queue_receive(struct queue *queue, struct bytes frames[BURST_MAX])
{
	struct dpdk_queue *self = dpdk_queue_of(queue);
	unsigned count;

	if (!self->receives)
		return 0;
	if (self->is_guarded)
		burst_guard_enter();
	count = rte_eth_rx_burst(self->port, self->ring, self->received, BURST_MAX);
	if (self->is_guarded)
		burst_guard_leave();
	for (unsigned i = 0; i < count; i++)
		frames[i] = whole_frame(self->received[i]);
	for (unsigned i = 0; queue->notes && i < count; i++)
		self->notes[i] = read_notes(self->received[i]);
	return count;
}

/* Not every driver can tell. */
static unsigned queue_backlog(struct queue *queue)
{
	const struct dpdk_queue *self = dpdk_queue_of(queue);
	int count = self->receives ? rte_eth_rx_queue_count(self->port, self->ring) : 0;

	return (unsigned)MAX(count, 0);
}

static void queue_release(struct queue *queue, unsigned count)
{
	rte_pktmbuf_free_bulk(dpdk_queue_of(queue)->received, count);
}

/* A shared ring that is in use counts as full, so that no worker waits for another. */
static unsigned send_backlog(struct dpdk_queue *self)
{
	unsigned sent;

	if (self->send_lock && !rte_spinlock_trylock(self->send_lock))
		return 0;
	if (self->is_guarded)
		burst_guard_enter();
	sent = rte_eth_tx_burst(self->port, self->ring, self->backlog,
				(uint16_t)self->backlog_count);
	if (self->is_guarded)
		burst_guard_leave();
	if (self->send_lock)
		rte_spinlock_unlock(self->send_lock);
	return sent;
}

static unsigned queue_flush(struct queue *queue)
{
	struct dpdk_queue *self = dpdk_queue_of(queue);
	unsigned sent;

	if (!self->backlog_count)
		return 0;
	sent = send_backlog(self);
	self->backlog_count -= sent;
	if (sent)
		memmove(self->backlog, self->backlog + sent,
			(self->backlog_count + self->blank_count) * sizeof(struct rte_mbuf *));
	return self->backlog_count;
}

static unsigned queue_reserve(struct queue *queue, struct frame frames[BURST_MAX])
{
	struct dpdk_queue *self = dpdk_queue_of(queue);
	unsigned room = DPDK_BACKLOG_FRAMES - queue_flush(queue);
	unsigned count = MIN(room, BURST_MAX);
	struct rte_mbuf **blanks = self->backlog + self->backlog_count;

	if (!count || rte_pktmbuf_alloc_bulk(self->pool, blanks, count))
		return 0;
	for (unsigned i = 0; i < count; i++)
		frames[i] = (struct frame){ .data = rte_pktmbuf_mtod(blanks[i], uint8_t *) };
	self->blank_count = count;
	return count;
}

static void ask_for_checksum(const struct dpdk_queue *self, struct rte_mbuf *mbuf,
			     const struct frame *frame)
{
	bool is_v4 = frame->data[frame->ip_at] >> 4 == 4;

	mbuf->ol_flags =
		RTE_MBUF_F_TX_UDP_CKSUM | (is_v4 ? RTE_MBUF_F_TX_IPV4 : RTE_MBUF_F_TX_IPV6);
	mbuf->tx_offload = rte_mbuf_tx_offload(
		frame->ip_at, (uint64_t)(frame->udp_at - frame->ip_at), 0, 0, 0, 0, 0);
	/* Some drivers want the checksum seeded in a way of their own. And ena offers the offload
	 * even if its device has it for IPv4 alone, and refuses the other frames only here. */
	if (rte_eth_tx_prepare(self->port, self->ring, &mbuf, 1))
		return;
	mbuf->ol_flags = 0;
	mbuf_finish_checksum(mbuf);
}

static void queue_transmit(struct queue *queue, const struct frame *frames, unsigned count)
{
	struct dpdk_queue *self = dpdk_queue_of(queue);
	struct rte_mbuf **filled = self->backlog + self->backlog_count;

	for (unsigned i = 0; i < count; i++) {
		filled[i]->data_len = (uint16_t)frames[i].len;
		filled[i]->pkt_len = (uint32_t)frames[i].len;
		if (frames[i].udp_at)
			ask_for_checksum(self, filled[i], &frames[i]);
	}
	self->backlog_count += count;
	self->blank_count -= count;
}

bool dpdk_queue_append(struct dpdk_queue *self, struct rte_mbuf *frame)
{
	struct rte_mbuf **blanks;

	if (self->backlog_count + self->blank_count == DPDK_BACKLOG_FRAMES &&
	    queue_flush(&self->queue) + self->blank_count == DPDK_BACKLOG_FRAMES)
		return false;
	blanks = self->backlog + self->backlog_count++;
	memmove(blanks + 1, blanks, self->blank_count * sizeof(struct rte_mbuf *));
	*blanks = frame;
	return true;
}

const struct queue_ops dpdk_queue_ops = {
	.enter = queue_enter,
	.leave = queue_leave,
	.receive = queue_receive,
	.release = queue_release,
	.backlog = queue_backlog,
	.reserve = queue_reserve,
	.transmit = queue_transmit,
	.flush = queue_flush,
};
