#include "packet/checksum.h"
#include "packet/udp.h"

/* Leaves the cursor over a payload of `len` bytes, without the padding that Ethernet may add. */
static enum frame_verdict enter_payload(struct cursor *cursor, size_t len)
{
	cursor->rest = cursor_take(cursor, len);
	return cursor->ran_short ? FRAME_MALFORMED : FRAME_DATAGRAM;
}

static enum frame_verdict parse_ipv4(struct cursor *cursor, struct flow *flow)
{
	const struct ipv4_header *ip = take_header(cursor, struct ipv4_header);
	uint8_t network;

	if (!ip || ip->version_and_length >> 4 != 4 || ntohs(ip->total_len) < sizeof(*ip))
		return FRAME_MALFORMED;
	if ((ip->version_and_length & 0xf) != sizeof(*ip) / 4 || ip->protocol != IPPROTO_UDP ||
	    ip->fragment & htons(IPV4_MORE_FRAGMENTS_OR_OFFSET))
		return FRAME_UNSUPPORTED;
	if (checksum_finish(checksum_add_bytes(0, bytes_of(ip, sizeof(*ip)))))
		return FRAME_BAD_CHECKSUM;
	network = ip->source[0];
	if (network == 0 || network == IN_LOOPBACKNET || network >> 4 == 0xe ||
	    memcmp(ip->source, "\xff\xff\xff\xff", sizeof(ip->source)) == 0)
		return FRAME_MARTIAN;
	flow->remote.ip = ip_from_v4(ip->source);
	flow->local = ip_from_v4(ip->destination);
	flow->scope = 0;
	return enter_payload(cursor, ntohs(ip->total_len) - sizeof(*ip));
}

static bool is_link_local(const struct ip *ip)
{
	return ip->bytes[0] == 0xfe && (ip->bytes[1] & 0xc0) == 0x80;
}

/* Multicast, or in ::/64: unspecified, loopback, or an IPv4 address in disguise. */
static bool is_ipv6_martian(const struct ip *ip)
{
	static const uint8_t reserved[8];

	return ip->bytes[0] == 0xff || memcmp(ip->bytes, reserved, sizeof(reserved)) == 0;
}

static enum frame_verdict parse_ipv6(const struct station *station, struct cursor *cursor,
				     struct flow *flow)
{
	const struct ipv6_header *ip = take_header(cursor, struct ipv6_header);

	if (!ip || ntohl(ip->version_and_flow) >> 28 != 6)
		return FRAME_MALFORMED;
	if (ip->protocol != IPPROTO_UDP)
		return FRAME_UNSUPPORTED;
	flow->remote.ip = ip->source;
	flow->local = ip->destination;
	if (is_ipv6_martian(&flow->remote.ip))
		return FRAME_MARTIAN;
	if (ip_is_v4(&flow->local))
		return FRAME_NOT_OURS;
	flow->scope = is_link_local(&flow->remote.ip) ? station->device.ifindex : 0;
	return enter_payload(cursor, ntohs(ip->payload_len));
}

static bool has_good_checksum(const struct station *station, const struct udp_header *udp,
			      const struct flow *flow)
{
	uint16_t len = ntohs(udp->len);
	uint64_t sum = checksum_pseudo_header(&flow->remote.ip, &flow->local, IPPROTO_UDP, len);

	if (udp->checksum == 0)
		return ip_is_v4(&flow->local); /* only there may a sender leave it out */
	if (station->device.has_partial_checksums && udp->checksum == checksum_fold(sum))
		return true;
	return checksum_finish(checksum_add_bytes(sum, bytes_of(udp, len))) == 0;
}

static enum frame_verdict parse_udp(const struct station *station, struct cursor *cursor,
				    struct datagram *datagram)
{
	const struct udp_header *udp = take_header(cursor, struct udp_header);
	struct flow *flow = &datagram->flow;

	if (!udp || ntohs(udp->len) < sizeof(*udp))
		return FRAME_MALFORMED;
	datagram->payload = cursor_take(cursor, ntohs(udp->len) - sizeof(*udp));
	if (cursor->ran_short)
		return FRAME_MALFORMED;
	flow->listener = station_find(station, &flow->local, ntohs(udp->destination))->listener;
	if (!flow->listener)
		return FRAME_NOT_OURS;
	flow->remote.port = ntohs(udp->source);
	if (station_find(station, &flow->remote.ip, 0)->used || mac_is_group(flow->hop.mac))
		return FRAME_MARTIAN;
	return has_good_checksum(station, udp, flow) ? FRAME_DATAGRAM : FRAME_BAD_CHECKSUM;
}

enum frame_verdict udp_parse(const struct station *station, struct bytes frame,
			     struct datagram *datagram)
{
	struct cursor cursor = cursor_over(frame);
	const struct ethernet_header *ethernet = take_header(&cursor, struct ethernet_header);
	struct flow *flow = &datagram->flow;
	enum frame_verdict verdict = FRAME_UNSUPPORTED;

	if (!ethernet)
		return FRAME_MALFORMED;
	flow->hop.link = (uint8_t)station->device.link;
	memcpy(flow->hop.mac, ethernet->source, ETH_ALEN);
	if (ethernet->type == htons(ETHERTYPE_IP))
		verdict = parse_ipv4(&cursor, flow);
	else if (ethernet->type == htons(ETHERTYPE_IPV6))
		verdict = parse_ipv6(station, &cursor, flow);
	return verdict == FRAME_DATAGRAM ? parse_udp(station, &cursor, datagram) : verdict;
}
