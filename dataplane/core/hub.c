#include "core/hub.h"

#include <stdlib.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "core/room.h"
#include "core/sources.h"
#include "filter/meter.h"

_Static_assert(sizeof(((struct hub_secrets *)0)->hash_key) >= XXH3_SECRET_SIZE_MIN, "long enough");

static bool make_meter(struct hub *hub)
{
	if (pool_init(&hub->publishers_memory, sizeof(struct meter), 1))
		return false;
	hub->publishers = pool_take(&hub->publishers_memory);
	hub->publishers->secret[0] = hub_hash(hub, bytes_of_text("publishers 0"));
	hub->publishers->secret[1] = hub_hash(hub, bytes_of_text("publishers 1"));
	return true;
}

static bool make_parts(struct hub *hub, const struct hub_setup *setup)
{
	hub->directory = directory_new(hub->secrets.first_epoch);
	hub->interests = interests_new();
	hub->sources = sources_new();
	if (!hub->directory || !hub->interests || !hub->sources || !make_meter(hub))
		return false;
	for (unsigned i = 0; i < hub->shard_count; i++) {
		hub->shards[i] = shard_new(hub, i, setup->now_ns);
		if (!hub->shards[i])
			return false;
		hub->shards[i]->open_listeners = hub->open_listeners;
		verifier_adopt(hub->shards[i], setup->keyring);
	}
	return true;
}

struct hub *hub_new(const struct hub_setup *setup)
{
	struct hub *hub = aligned_alloc(_Alignof(struct hub), sizeof(*hub));

	if (!hub)
		return NULL;
	*hub = (struct hub){
		.settings = setup->settings,
		.first_settings = setup->settings,
		.listeners = setup->listeners,
		.open_listeners = listeners_first(setup->listeners, setup->listener_count).bits,
		.shard_count = setup->shard_count,
		.uplink = setup->uplink,
		.secrets = setup->secrets,
	};
	if (make_parts(hub, setup))
		return hub;
	hub_free(hub);
	return NULL;
}

void hub_free(struct hub *hub)
{
	if (!hub)
		return;
	for (unsigned i = 0; i < hub->shard_count && hub->shards[i]; i++)
		shard_free(hub->shards[i]);
	pool_destroy(&hub->publishers_memory);
	sources_free(hub->sources);
	interests_free(hub->interests);
	directory_free(hub->directory);
	free(hub);
}

uint64_t hub_hash(const struct hub *hub, struct bytes bytes)
{
	return XXH3_64bits_withSecret(bytes.data, bytes.len, hub->secrets.hash_key,
				      sizeof(hub->secrets.hash_key));
}

bool hub_reserve(_Atomic uint64_t *used, uint64_t amount, uint64_t limit)
{
	uint64_t before = atomic_load(used);

	do {
		if (before + amount > limit)
			return false;
	} while (!atomic_compare_exchange_weak(used, &before, before + amount));
	return true;
}
