#include "dpdk/module/kernel_gate.h"

#include "dpdk/module/dpdk_queue.h"

#include <rte_net.h>

/* The kernel would drop a frame whose sender left its checksum to a NIC that it never crossed. The
 * field holds the sum of the pseudo-header. */
static void finish_checksum(struct rte_mbuf *frame)
{
	struct rte_net_hdr_lens lens = { 0 };
	uint32_t type = rte_net_get_ptype(frame, &lens, RTE_PTYPE_ALL_MASK) & RTE_PTYPE_L4_MASK;
	size_t start = (size_t)lens.l2_len + lens.l3_len;
	size_t field =
		start + (type == RTE_PTYPE_L4_TCP ? offsetof(struct rte_tcp_hdr, cksum)
						  : offsetof(struct rte_udp_hdr, dgram_cksum));
	uint8_t *data = rte_pktmbuf_mtod(frame, uint8_t *);
	uint16_t sum;

	if ((type != RTE_PTYPE_L4_TCP && type != RTE_PTYPE_L4_UDP) ||
	    field + sizeof(sum) > frame->data_len)
		return;
	sum = (uint16_t)~rte_raw_cksum(data + start, frame->data_len - start);
	sum = sum ? sum : UINT16_MAX; /* to UDP, zero would mean that there is none */
	memcpy(data + field, &sum, sizeof(sum));
}

static bool divert(struct queue *queue, unsigned index)
{
	struct dpdk_queue *self = dpdk_queue_of(queue);
	struct rte_mbuf **frame = &self->received[index];

	if (((*frame)->ol_flags & RTE_MBUF_F_RX_L4_CKSUM_MASK) == RTE_MBUF_F_RX_L4_CKSUM_NONE)
		finish_checksum(*frame);
	if ((*frame)->ol_flags & RTE_MBUF_F_RX_VLAN_STRIPPED && rte_vlan_insert(frame))
		return false;
	(*frame)->ol_flags = 0;
	if (!self->gate->ops->give(self->gate, *frame))
		return false;
	*frame = NULL; /* which release() skips */
	return true;
}

/* What finds no room is dropped, as on any full link. Left with the kernel, it would keep the gate
 * readable and the worker awake for as long as a cable is out. */
static unsigned relay(struct queue *queue, uint64_t now_ns)
{
	struct dpdk_queue *self = dpdk_queue_of(queue);
	struct kernel_gate *gate = self->gate;
	struct rte_mbuf *frames[BURST_MAX];
	unsigned count = gate->ops->take(gate, frames, now_ns), queued = 0;

	for (unsigned i = 0; i < count; i++) {
		if (frames[i]->pkt_len <= gate->frame_max && dpdk_queue_append(self, frames[i])) {
			queued++;
		} else {
			rte_pktmbuf_free(frames[i]);
			gate->unsent++;
		}
	}
	return queued;
}

static bool rest(struct queue *queue)
{
	struct kernel_gate *gate = dpdk_queue_of(queue)->gate;

	return gate->ops->rest(gate);
}

const struct exception_ops kernel_gate_exception_ops = {
	.divert = divert,
	.relay = relay,
	.rest = rest,
};
