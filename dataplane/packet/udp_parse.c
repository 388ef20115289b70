#include "packet/checksum.h"
#include "packet/udp.h"

/* Leaves the cursor over a payload of `len` bytes, without the padding that Ethernet may add. */
static enum frame_verdict enter_payload(struct cursor *cursor, size_t len)
{
	cursor->rest = cursor_take(cursor, len);
	return cursor->ran_short ? FRAME_MALFORMED : FRAME_DATAGRAM;
}

static enum frame_verdict parse_ipv4(struct cursor *cursor, const struct frame_notes *notes,
				     struct flow *flow)
{
	const struct ipv4_header *ip = take_header(cursor, struct ipv4_header);

	if (!ip || ip->version_and_length >> 4 != 4 || ntohs(ip->total_len) < sizeof(*ip))
		return FRAME_MALFORMED;
	if ((ip->version_and_length & 0xf) != sizeof(*ip) / 4 || ip->protocol != IPPROTO_UDP ||
	    ip->fragment & htons(IPV4_MORE_FRAGMENTS_OR_OFFSET))
		return FRAME_UNSUPPORTED;
	if (!notes->ip_checksum_is_good &&
	    checksum_finish(checksum_add_bytes(0, bytes_of(ip, sizeof(*ip)))))
		return FRAME_BAD_CHECKSUM;
	flow->remote.ip = ip_from_v4(ip->source);
	flow->local = ip_from_v4(ip->destination);
	return enter_payload(cursor, ntohs(ip->total_len) - sizeof(*ip));
}

static enum frame_verdict parse_ipv6(struct cursor *cursor, struct flow *flow)
{
	const struct ipv6_header *ip = take_header(cursor, struct ipv6_header);

	if (!ip || ntohl(ip->version_and_flow) >> 28 != 6)
		return FRAME_MALFORMED;
	if (ip->protocol != IPPROTO_UDP)
		return FRAME_UNSUPPORTED;
	flow->remote.ip = ip->source;
	flow->local = ip->destination;
	if (ip_is_v4(&flow->local))
		return FRAME_NOT_OURS;
	return enter_payload(cursor, ntohs(ip->payload_len));
}

static bool is_ipv4_martian(const uint8_t ip[4])
{
	return ip[0] == 0 || ip[0] == IN_LOOPBACKNET || ip[0] >> 4 == 0xe ||
	       memcmp(ip, "\xff\xff\xff\xff", 4) == 0;
}

/* Multicast, or in ::/64: unspecified, loopback, or an IPv4 address in disguise. */
static bool is_ipv6_martian(const struct ip *ip)
{
	static const uint8_t reserved[8];

	return ip->bytes[0] == 0xff || memcmp(ip->bytes, reserved, sizeof(reserved)) == 0;
}

/* Only for our own ports: others have their uses for such sources, as DHCP has for 0.0.0.0. */
static bool is_martian(const struct station *station, const struct flow *flow)
{
	const struct ip *source = &flow->remote.ip;

	if (mac_is_group(flow->hop.mac) || station_find(station, source, 0)->used)
		return true;
	return ip_is_v4(&flow->local) ? is_ipv4_martian(source->bytes + IP_V4_OFFSET)
				      : is_ipv6_martian(source);
}

static bool has_good_checksum(const struct station *station, const struct frame_notes *notes,
			      const struct udp_header *udp, const struct flow *flow)
{
	uint16_t len = ntohs(udp->len);
	uint64_t sum = checksum_pseudo_header(&flow->remote.ip, &flow->local, IPPROTO_UDP, len);

	if (udp->checksum == 0)
		return ip_is_v4(&flow->local); /* only there may a sender leave it out */
	if (notes->udp_checksum_is_good)
		return true;
	if (station->device.has_partial_checksums && udp->checksum == checksum_fold(sum))
		return true;
	return checksum_finish(checksum_add_bytes(sum, bytes_of(udp, len))) == 0;
}

static enum frame_verdict parse_udp(const struct station *station, struct cursor *cursor,
				    const struct frame_notes *notes, uint16_t vlan,
				    struct datagram *datagram)
{
	const struct udp_header *udp = take_header(cursor, struct udp_header);
	struct flow *flow = &datagram->flow;
	const struct station_entry *entry;

	if (!udp || ntohs(udp->len) < sizeof(*udp))
		return FRAME_MALFORMED;
	datagram->payload = cursor_take(cursor, ntohs(udp->len) - sizeof(*udp));
	if (cursor->ran_short)
		return FRAME_MALFORMED;
	entry = station_find_tagged(station, &flow->local, ntohs(udp->destination), vlan);
	if (!entry->listener)
		return FRAME_NOT_OURS;
	flow->listener = entry->listener;
	flow->association = 0;
	flow->scope = ip_is_link_local(&flow->remote.ip) ? entry->ifindex : 0;
	flow->remote.port = ntohs(udp->source);
	if (is_martian(station, flow))
		return FRAME_MARTIAN;
	return has_good_checksum(station, notes, udp, flow) ? FRAME_DATAGRAM : FRAME_BAD_CHECKSUM;
}

/* Steps over a frame's one tag, and returns the type of what follows. A tag that has only a
 * priority gives VLAN 0, like none. */
static uint16_t take_tag(struct cursor *cursor, uint16_t type, const struct frame_notes *notes,
			 uint16_t *vlan)
{
	const struct vlan_tag *tag;

	*vlan = notes->vlan_was_stripped ? notes->vlan_tci & VLAN_ID_MASK : 0;
	if (type != htons(ETHERTYPE_VLAN) || notes->vlan_was_stripped)
		return type;
	tag = take_header(cursor, struct vlan_tag);
	if (!tag)
		return type;
	*vlan = ntohs(tag->control) & VLAN_ID_MASK;
	return tag->type;
}

enum frame_verdict udp_parse(const struct station *station, struct bytes frame,
			     const struct frame_notes *notes, struct datagram *datagram)
{
	struct cursor cursor = cursor_over(frame);
	const struct ethernet_header *ethernet = take_header(&cursor, struct ethernet_header);
	struct flow *flow = &datagram->flow;
	enum frame_verdict verdict = FRAME_UNSUPPORTED;
	uint16_t type, vlan;

	if (!ethernet)
		return FRAME_MALFORMED;
	flow->hop.link = (uint8_t)station->device.link;
	memcpy(flow->hop.mac, ethernet->source, ETH_ALEN);
	type = take_tag(&cursor, ethernet->type, notes, &vlan);
	if (type == htons(ETHERTYPE_IP))
		verdict = parse_ipv4(&cursor, notes, flow);
	else if (type == htons(ETHERTYPE_IPV6))
		verdict = parse_ipv6(&cursor, flow);
	return verdict == FRAME_DATAGRAM ? parse_udp(station, &cursor, notes, vlan, datagram)
					 : verdict;
}
