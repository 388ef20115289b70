#include "dpdk/module/kernel_gate.h"

#include "dpdk/module/dpdk_queue.h"
#include "dpdk/module/mbuf_checksum.h"

static bool divert(struct queue *queue, unsigned index)
{
	struct dpdk_queue *self = dpdk_queue_of(queue);
	struct rte_mbuf **frame = &self->received[index];

	/* Its sender left the checksum to a NIC that it never crossed. The kernel would drop it. */
	if (((*frame)->ol_flags & RTE_MBUF_F_RX_L4_CKSUM_MASK) == RTE_MBUF_F_RX_L4_CKSUM_NONE)
		mbuf_finish_checksum(*frame);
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
