/* The headers of a frame, laid out so that they can be read and written at any alignment. Fields
 * are in network order. */
#pragma once

#include <net/ethernet.h>

#include "base/address.h"
#include "base/cursor.h"

#define WIRE_LAYOUT __attribute__((packed, may_alias))

struct ethernet_header {
	uint8_t destination[ETH_ALEN], source[ETH_ALEN];
	uint16_t type;
} WIRE_LAYOUT;

/* Follows an Ethernet header whose type is 802.1Q. */
struct vlan_tag {
	uint16_t control, type;
} WIRE_LAYOUT;

struct ipv4_header {
	uint8_t version_and_length, traffic_class;
	uint16_t total_len, id, fragment;
	uint8_t hop_limit, protocol;
	uint16_t checksum;
	uint8_t source[4], destination[4];
} WIRE_LAYOUT;

struct ipv6_header {
	uint32_t version_and_flow;
	uint16_t payload_len;
	uint8_t protocol, hop_limit;
	struct ip source, destination;
} WIRE_LAYOUT;

struct udp_header {
	uint16_t source, destination, len, checksum;
} WIRE_LAYOUT;

#define VLAN_ID_MASK 0x0fff
#define IPV4_DONT_FRAGMENT 0x4000
#define IPV4_MORE_FRAGMENTS_OR_OFFSET 0x3fff
#define IPV6_VERSION_WORD (UINT32_C(6) << 28)

/* Points into the frame, or is NULL if the frame ends first. */
#define take_header(cursor, type) ((const type *)cursor_take(cursor, sizeof(type)).data)

static inline bool mac_is_group(const uint8_t mac[ETH_ALEN])
{
	return mac[0] & 1;
}

/* Returns where the next header goes. */
static inline void *put_ethernet(void *frame, const uint8_t from[ETH_ALEN],
				 const uint8_t to[ETH_ALEN], uint16_t type)
{
	struct ethernet_header *header = frame;

	memcpy(header->destination, to, ETH_ALEN);
	memcpy(header->source, from, ETH_ALEN);
	header->type = htons(type);
	return header + 1;
}
