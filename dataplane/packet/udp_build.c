#include "packet/checksum.h"
#include "packet/udp.h"

#define HOP_LIMIT 64

/* Checksums are summed from the values at hand. Reading a header back just after writing it field
 * by field would stall the processor, which cannot forward several stores to one load. */

static void *put_ipv4(struct ipv4_header *ip, const struct flow *flow, uint16_t udp_len)
{
	const uint8_t version_and_length = 4 << 4 | sizeof(*ip) / 4;
	uint16_t total_len = (uint16_t)(sizeof(*ip) + udp_len);
	uint64_t sum =
		checksum_pseudo_header(&flow->local, &flow->remote.ip, IPPROTO_UDP, total_len);

	sum = checksum_add(sum, htons(version_and_length << 8) + htons(IPV4_DONT_FRAGMENT) +
					htons(HOP_LIMIT << 8));
	/* A datagram that may not be fragmented needs no id (RFC 6864). */
	*ip = (struct ipv4_header){
		.version_and_length = version_and_length,
		.total_len = htons(total_len),
		.fragment = htons(IPV4_DONT_FRAGMENT),
		.hop_limit = HOP_LIMIT,
		.protocol = IPPROTO_UDP,
		.checksum = checksum_finish(sum),
	};
	memcpy(ip->source, flow->local.bytes + IP_V4_OFFSET, sizeof(ip->source));
	memcpy(ip->destination, flow->remote.ip.bytes + IP_V4_OFFSET, sizeof(ip->destination));
	return ip + 1;
}

static void *put_ipv6(struct ipv6_header *ip, const struct flow *flow, uint16_t udp_len)
{
	*ip = (struct ipv6_header){
		.version_and_flow = htonl(IPV6_VERSION_WORD),
		.payload_len = htons(udp_len),
		.protocol = IPPROTO_UDP,
		.hop_limit = HOP_LIMIT,
		.source = flow->local,
		.destination = flow->remote.ip,
	};
	return ip + 1;
}

static void put_udp(struct udp_header *udp, const struct flow *flow, uint16_t len)
{
	*udp = (struct udp_header){
		.source = htons(flow->listener->endpoint.port),
		.destination = htons(flow->remote.port),
		.len = htons(len),
		.checksum = checksum_fold(
			checksum_pseudo_header(&flow->local, &flow->remote.ip, IPPROTO_UDP, len)),
	};
}

static void *put_link(void *frame, const uint8_t from[ETH_ALEN], const struct hop *hop,
		      uint16_t type)
{
	struct vlan_tag *tag;

	if (!hop->vlan)
		return put_ethernet(frame, from, hop->mac, type);
	tag = put_ethernet(frame, from, hop->mac, ETHERTYPE_VLAN);
	*tag = (struct vlan_tag){ .control = htons(hop->vlan), .type = htons(type) };
	return tag + 1;
}

void udp_build(const struct station *station, const struct hop *hop, const struct flow *flow,
	       struct bytes head, struct bytes body, struct frame *frame)
{
	bool is_v4 = ip_is_v4(&flow->local);
	uint16_t udp_len = (uint16_t)(sizeof(struct udp_header) + head.len + body.len);
	uint8_t *start = frame->data;
	void *ip = put_link(start, station->device.mac, hop, is_v4 ? ETHERTYPE_IP : ETHERTYPE_IPV6);
	struct udp_header *udp = is_v4 ? put_ipv4(ip, flow, udp_len) : put_ipv6(ip, flow, udp_len);

	put_udp(udp, flow, udp_len);
	frame->ip_at = (uint8_t)((uint8_t *)ip - start);
	frame->udp_at = (uint8_t)((uint8_t *)udp - start);
	frame->len = frame->udp_at + (size_t)udp_len;
	bytes_copy(bytes_copy(udp + 1, head), body);
}

void udp_finish(struct frame *frames, unsigned count)
{
	for (struct frame *frame = frames; frame < frames + count; frame++) {
		struct udp_header *udp = (void *)(frame->data + frame->udp_at);
		struct bytes summed = bytes_of(udp, frame->len - frame->udp_at);

		if (frame->udp_at) /* Zero would mean that there is none. */
			udp->checksum =
				checksum_finish(checksum_add_bytes(0, summed)) ?: UINT16_MAX;
		frame->ip_at = frame->udp_at = 0;
	}
}
