/* What each source has in use, for limits.source_connections. A source is an IPv4 address or an
 * IPv6 /64, since one host can use all of that. The count is exact, and a source is remembered only
 * while it has a session, so limits.connections bounds the memory.
 *
 * Threading: all workers share it, under striped locks that only opening and closing take.
 */
#pragma once

#include "base/address.h"
#include "core/refusal.h"

/* For the hub. NULL when out of memory. */
struct sources *sources_new(void);
void sources_free(struct sources *sources);

/* Whether the limit is on and applies to this address. It spares those that may stand for many
 * clients: this host, and the trusted proxies. */
bool source_is_limited(const struct shard *shard, const struct ip *ip);
bool source_is_same(const struct ip *a, const struct ip *b);

/* Takes a place for an address that is limited, or counts and gives the refusal. */
enum refusal source_enter(struct shard *shard, const struct ip *ip);
/* Gives a place back, whatever the limit has become. */
void source_leave(struct shard *shard, const struct ip *ip);
