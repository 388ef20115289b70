/* The hub: all that the workers share. Each worker's own part of the core is a shard. */
#pragma once

#include <stdatomic.h>

#include "base/bytes.h"
#include "base/pool.h"
#include "core/bulletin.h"
#include "core/listener.h"
#include "core/settings.h"
#include "core/space.h"
#include "core/uplink.h"

/* Random bytes from whoever makes the hub, since the core makes no system calls. */
struct hub_secrets {
	uint8_t hash_key[192];
	uint8_t cookie_key[32];
	uint64_t first_epoch;
};

/* What the pointers lead to must outlive the hub. */
struct hub_setup {
	const struct settings *settings;
	const struct listener *listeners;
	unsigned listener_count;
	unsigned shard_count;
	const struct keyring *keyring; /* NULL to take no tokens; needed until others are adopted */
	struct uplink *uplink; /* NULL if there is no cluster */
	struct hub_secrets secrets;
	uint64_t now_ns;
};

/* How much is in use of what the settings limit. Any thread may read these. */
struct hub_usage {
	_Alignas(CACHE_LINE) _Atomic uint64_t sessions;
	_Atomic uint64_t rooms;
	_Atomic uint64_t admin_sessions; /* which are not among `sessions` */
	_Atomic uint64_t patterns;
	_Atomic uint64_t last_value_bytes;
	_Alignas(CACHE_LINE) _Atomic uint64_t history_bytes; /* see history_used_bytes() */
	_Alignas(CACHE_LINE) _Atomic uint64_t memory_bytes; /* as of each worker's last report */
};

struct hub {
	const struct settings *settings; /* the control thread's; a worker reads its shard's */
	const struct settings
		*first_settings; /* which no reload frees, so rooms may point into them */
	const struct listener *listeners; /* by slot; a removed one stays while it has sessions */
	uint64_t open_listeners; /* the control thread's; a worker reads its shard's */
	unsigned shard_count;
	struct shard *shards[WORKERS_MAX];
	struct directory *directory;
	struct interests *interests;
	struct sources *sources;
	struct uplink *uplink;
	struct meter *publishers; /* see pace_charge_source() */
	struct pool publishers_memory; /* which stays untouched while there is no rate */
	struct hub_secrets secrets;
	/* When the network last came back from a change of driver; NEVER during one. */
	_Atomic uint64_t paused_until_ns;
	struct hub_usage usage;
	_Alignas(CACHE_LINE) struct bulletin bulletin;
};

/* Makes the shards too. NULL when out of memory. */
struct hub *hub_new(const struct hub_setup *setup);
/* Once every worker has stopped. */
void hub_free(struct hub *hub);

static inline struct listener_set hub_open_listeners(const struct hub *hub)
{
	return (struct listener_set){ hub->listeners, hub->open_listeners };
}

/* A hash that clients cannot predict. */
uint64_t hub_hash(const struct hub *hub, struct bytes bytes);

/* One name never has the same hash in two spaces, so a table can hold them all and compare only
 * hashes and names. */
static inline uint64_t hub_hash_in(const struct hub *hub, enum space space, struct bytes name)
{
	return hub_hash(hub, name) ^ space;
}

/* From when a silence that began at `since_ns` counts: a client cannot be heard during a pause. */
static inline uint64_t hub_silent_since(const struct hub *hub, uint64_t since_ns, uint64_t now_ns)
{
	uint64_t resumed_ns = atomic_load_explicit(&hub->paused_until_ns, memory_order_relaxed);

	return MAX(since_ns, MIN(resumed_ns, now_ns));
}

/* Adds `amount` to a part of the usage, unless that would take it past `limit`. */
bool hub_reserve(_Atomic uint64_t *used, uint64_t amount, uint64_t limit);
