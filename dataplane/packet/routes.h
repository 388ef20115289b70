/* A copy of the kernel's rules, routes and neighbours, to find where a reply goes.
 *
 * It gives a next hop only if the kernel could have chosen that one. Whatever it cannot judge is a
 * miss, and the kernel then routes the datagram itself.
 *
 * Threading: one thread fills and sorts it. From then on any number may look things up.
 */
#pragma once

#include <net/ethernet.h>
#include <stdatomic.h>

#include "base/prefix.h"
#include "core/datagram.h"

/* No table of the kernel's has this number. Its routes are the path MTUs that ICMP reported. */
#define TABLE_PATH_MTUS 0

/* What it takes to put a packet on the wire. */
struct hop {
	uint8_t mac[ETH_ALEN];
	uint16_t vlan; /* 0 for no tag */
	uint16_t mtu; /* 0 for a miss */
};

struct route_rule {
	bool is_v4;
	bool is_opaque; /* only the kernel knows what becomes of a flow from `from` to `to` */
	struct prefix from, to;
	uint32_t table;
	unsigned bits_min; /* a route with a shorter prefix does not count */
};

struct route {
	uint32_t table;
	bool is_v4;
	struct prefix to;
	uint64_t rank; /* among those for one prefix, the lowest wins */
	unsigned position; /* set by routes_sort(), to settle ties as the kernel does */

	bool is_throw; /* on to the next rule */
	bool has_gateway;
	unsigned path_count; /* of a multipath route, whose paths follow each other; else 1 */
	unsigned ifindex; /* 0 if only the kernel can follow it */
	unsigned mtu; /* 0 if it has none of its own */
	struct ip gateway;
};

/* Only those on the bypass's interface and its VLANs, so any other interface is a miss. */
struct neighbour {
	unsigned ifindex;
	struct ip ip;
	uint8_t mac[ETH_ALEN];
	uint16_t vlan, ipv4_mtu, ipv6_mtu; /* of its interface */
	bool is_stale;
	atomic_bool was_used; /* set by routes_next_hop() */
};

/* The routes of one table and family whose prefixes are equally long. */
struct route_group {
	const struct route *first;
	unsigned count;
};

/* Zeroed, it is empty. It owns its arrays, which come from malloc and are in the kernel's order. */
struct routes {
	struct route_rule *rules;
	struct route *routes;
	struct neighbour *neighbours;
	struct route_group *groups;
	unsigned rule_count, route_count, neighbour_count, group_count;
};

/* Call it once, between the last addition and the first lookup. Returns 0 or -ENOMEM. */
int routes_sort(struct routes *routes);
/* Leaves it empty. */
void routes_clear(struct routes *routes);

/* Takes a binary search for each length of prefix, so keep the answer: see hop_cache.h. */
struct hop routes_next_hop(const struct routes *routes, const struct flow *flow);
/* NULL if there is none. */
struct neighbour *routes_neighbour(const struct routes *routes, unsigned ifindex,
				   const struct ip *ip);
