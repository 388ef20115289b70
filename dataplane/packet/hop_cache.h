/* One worker's recent next hops, misses included, so that a packet costs one cache line and no
 * search. A new edition of the network voids them all at no cost.
 *
 * Clients can choose addresses that collide, but that costs only the search. Zeroed, it is empty.
 */
#pragma once

#include "packet/network.h"

#define HOP_CACHE_BITS 12

struct hop_cache_entry {
	_Alignas(CACHE_LINE) uint64_t edition;
	struct ip local, remote;
	uint32_t scope;
	struct hop hop;
};

struct hop_cache {
	struct hop_cache_entry entries[1 << HOP_CACHE_BITS];
};

static inline size_t hop_cache_slot(const struct flow *flow)
{
	uint32_t words[4], local;

	memcpy(words, &flow->remote.ip, sizeof(words));
	memcpy(&local, flow->local.bytes + IP_V4_OFFSET, sizeof(local));
	return (ntohl(words[3] ^ local) + (uint64_t)words[1]) * UINT64_C(0x9e3779b97f4a7c15) >>
	       (64 - HOP_CACHE_BITS);
}

/* Valid until the next call. */
static inline const struct hop *
hop_cache_find(struct hop_cache *cache, const struct network *network, const struct flow *flow)
{
	struct hop_cache_entry *entry = &cache->entries[hop_cache_slot(flow)];

	if (entry->edition == network->edition && entry->scope == flow->scope &&
	    ip_equal(&entry->remote, &flow->remote.ip) && ip_equal(&entry->local, &flow->local))
		return &entry->hop;
	*entry = (struct hop_cache_entry){ .edition = network->edition,
					   .local = flow->local,
					   .remote = flow->remote.ip,
					   .scope = flow->scope };
	/* A session can outlive the address that it asked, which we must then stop sending from. */
	if (station_find(network->station, &flow->local, 0)->on_device)
		entry->hop = routes_next_hop(&network->routes, flow);
	return &entry->hop;
}
