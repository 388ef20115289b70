#include "packet/neighbour.h"

#include <net/if_arp.h>
#include <netinet/icmp6.h>

#include "packet/checksum.h"
#include "packet/headers.h"

/* No router can have forwarded a packet that still has this many hops left. */
#define ON_LINK_HOP_LIMIT 255

struct arp_party {
	uint8_t mac[ETH_ALEN], ip[4];
};

struct arp_message {
	uint16_t hardware, protocol;
	uint8_t hardware_len, protocol_len;
	uint16_t operation;
	struct arp_party sender, target;
} WIRE_LAYOUT;

struct neighbour_message {
	uint8_t type, code;
	uint16_t checksum;
	uint32_t flags;
	struct ip target;
} WIRE_LAYOUT;

struct advertisement {
	struct neighbour_message message;
	uint8_t option_type, option_len; /* in units of 8 bytes */
	uint8_t mac[ETH_ALEN];
} WIRE_LAYOUT;

_Static_assert(NEIGHBOUR_REPLY_MAX ==
		       ETH_HLEN + sizeof(struct ipv6_header) + sizeof(struct advertisement),
	       "an advertisement is the longest reply");

static bool is_ours(const struct station *station, struct ip ip)
{
	return station_find(station, &ip, 0)->on_device;
}

static bool is_arp_request(const struct arp_message *arp)
{
	return arp->hardware == htons(ARPHRD_ETHER) && arp->protocol == htons(ETHERTYPE_IP) &&
	       arp->hardware_len == ETH_ALEN && arp->protocol_len == sizeof(arp->target.ip) &&
	       arp->operation == htons(ARPOP_REQUEST);
}

static size_t answer_arp(const struct station *station, const uint8_t *asker, struct cursor *cursor,
			 uint8_t *reply)
{
	const struct arp_message *request = take_header(cursor, struct arp_message);
	struct arp_message *answer;

	if (!request || !is_arp_request(request) ||
	    !is_ours(station, ip_from_v4(request->target.ip)))
		return 0;
	answer = put_ethernet(reply, station->device.mac, asker, ETHERTYPE_ARP);
	*answer = *request;
	answer->operation = htons(ARPOP_REPLY);
	answer->target = request->sender;
	answer->sender = request->target;
	memcpy(answer->sender.mac, station->device.mac, ETH_ALEN);
	return ETH_HLEN + sizeof(*answer);
}

static uint16_t icmp_checksum(const struct ipv6_header *ip)
{
	uint16_t len = ntohs(ip->payload_len);
	uint64_t sum = checksum_pseudo_header(&ip->source, &ip->destination, IPPROTO_ICMPV6, len);

	return checksum_finish(checksum_add_bytes(sum, bytes_of(ip + 1, len)));
}

/* The solicitation that follows `ip`, or NULL if anything else does. */
static const struct neighbour_message *take_solicitation(const struct ipv6_header *ip,
							 struct cursor *cursor)
{
	struct cursor payload = cursor_over(cursor_take(cursor, ntohs(ip->payload_len)));
	const struct neighbour_message *message = take_header(&payload, struct neighbour_message);

	if (!message || ip->protocol != IPPROTO_ICMPV6 || ip->hop_limit != ON_LINK_HOP_LIMIT ||
	    message->type != ND_NEIGHBOR_SOLICIT || message->code != 0 || icmp_checksum(ip) != 0)
		return NULL;
	return message;
}

static size_t advertise(const struct station *station, struct ip target, struct ip asker,
			const uint8_t *asker_mac, uint8_t *reply)
{
	static const struct ip all_nodes = { .bytes = { 0xff, 0x02, [15] = 1 } };
	static const uint8_t all_nodes_mac[ETH_ALEN] = { 0x33, 0x33, [5] = 1 };
	/* A node that is checking for a duplicate has no address yet to be answered at. */
	bool to_all = ip_is_wildcard(&asker);
	struct ipv6_header *ip = put_ethernet(reply, station->device.mac,
					      to_all ? all_nodes_mac : asker_mac, ETHERTYPE_IPV6);
	struct advertisement *answer = (void *)(ip + 1);

	*ip = (struct ipv6_header){
		.version_and_flow = htonl(IPV6_VERSION_WORD),
		.payload_len = htons(sizeof(*answer)),
		.protocol = IPPROTO_ICMPV6,
		.hop_limit = ON_LINK_HOP_LIMIT,
		.source = target,
		.destination = to_all ? all_nodes : asker,
	};
	*answer = (struct advertisement){
		.message.type = ND_NEIGHBOR_ADVERT,
		.message.flags = ND_NA_FLAG_OVERRIDE | (to_all ? 0 : ND_NA_FLAG_SOLICITED),
		.message.target = target,
		.option_type = ND_OPT_TARGET_LINKADDR,
		.option_len = 1,
	};
	memcpy(answer->mac, station->device.mac, ETH_ALEN);
	answer->message.checksum = icmp_checksum(ip);
	return NEIGHBOUR_REPLY_MAX;
}

static size_t answer_solicitation(const struct station *station, const uint8_t *asker,
				  struct cursor *cursor, uint8_t *reply)
{
	const struct ipv6_header *ip = take_header(cursor, struct ipv6_header);
	const struct neighbour_message *request = ip ? take_solicitation(ip, cursor) : NULL;

	if (!request || ip_is_v4(&request->target) || !is_ours(station, request->target))
		return 0;
	if (!ip_is_unicast(&ip->source) && !ip_is_wildcard(&ip->source))
		return 0;
	return advertise(station, request->target, ip->source, asker, reply);
}

size_t neighbour_answer(const struct station *station, struct bytes frame,
			uint8_t reply[NEIGHBOUR_REPLY_MAX])
{
	struct cursor cursor = cursor_over(frame);
	const struct ethernet_header *ethernet = take_header(&cursor, struct ethernet_header);

	if (!ethernet || mac_is_group(ethernet->source))
		return 0;
	if (ethernet->type == htons(ETHERTYPE_ARP))
		return answer_arp(station, ethernet->source, &cursor, reply);
	if (ethernet->type == htons(ETHERTYPE_IPV6))
		return answer_solicitation(station, ethernet->source, &cursor, reply);
	return 0;
}
