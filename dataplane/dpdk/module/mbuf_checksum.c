#include "dpdk/module/mbuf_checksum.h"

#include <rte_net.h>

void mbuf_finish_checksum(struct rte_mbuf *frame)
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
