#include "core/sources.h"

#include <pthread.h>
#include <stdlib.h>

#include "core/shard.h"

#define SOURCE_STRIPES 64

struct source {
	struct table_node node;
	uint64_t key;
	uint64_t sessions;
};

struct source_stripe {
	_Alignas(CACHE_LINE) pthread_mutex_t lock;
	struct table by_key;
};

struct sources {
	struct source_stripe stripes[SOURCE_STRIPES];
};

/* A worker's hold on a stripe's lock, and the source that it came for. */
struct source_lock {
	struct source_stripe *stripe;
	struct source *source; /* NULL if it has no session */
	uint64_t key, hash;
};

struct sources *sources_new(void)
{
	struct sources *sources = aligned_alloc(_Alignof(struct sources), sizeof(*sources));

	for (unsigned i = 0; sources && i < SOURCE_STRIPES; i++)
		sources->stripes[i] =
			(struct source_stripe){ .lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP };
	return sources;
}

/* Its entries go with the workers' heaps. */
void sources_free(struct sources *sources)
{
	free(sources);
}

bool source_is_limited(const struct shard *shard, const struct ip *ip)
{
	return shard->settings->source_connections && !ip_is_wildcard(ip) && !ip_is_loopback(ip) &&
	       !prefix_list_contains(&shard->settings->trusted_proxies, ip);
}

/* A mapped IPv4 address could be taken only for a prefix in ::/8, which is not routed. */
static uint64_t key_of(const struct ip *ip)
{
	uint64_t key;

	memcpy(&key, ip->bytes + (ip_is_v4(ip) ? sizeof(key) : 0), sizeof(key));
	return key;
}

bool source_is_same(const struct ip *a, const struct ip *b)
{
	return key_of(a) == key_of(b);
}

static struct source_lock lock_source(struct hub *hub, const struct ip *ip)
{
	struct source_lock lock = { .key = key_of(ip) };

	lock.hash = hub_hash(hub, bytes_of(&lock.key, sizeof(lock.key)));
	/* The low bits pick the bucket. */
	lock.stripe = &hub->sources->stripes[(lock.hash >> 32) % SOURCE_STRIPES];
	pthread_mutex_lock(&lock.stripe->lock);
	table_for_each (node, &lock.stripe->by_key, lock.hash)
		if (container_of(node, struct source, node)->key == lock.key)
			lock.source = container_of(node, struct source, node);
	return lock;
}

static enum refusal add_session(struct shard *shard, const struct source_lock *lock)
{
	struct source *source = lock->source;

	if (source && source->sessions >= shard->settings->source_connections)
		return REFUSAL_SOURCE_FULL;
	if (!source) {
		source = heap_alloc(&shard->heap, sizeof(*source));
		if (!source)
			return REFUSAL_NO_MEMORY;
		*source = (struct source){ .key = lock->key };
		table_insert(&lock->stripe->by_key, &shard->heap, &source->node, lock->hash);
	}
	source->sessions++;
	return REFUSAL_NONE;
}

enum refusal source_enter(struct shard *shard, const struct ip *ip)
{
	struct source_lock lock = lock_source(shard->hub, ip);
	enum refusal refusal = add_session(shard, &lock);

	pthread_mutex_unlock(&lock.stripe->lock);
	return refuse(shard, refusal);
}

void source_leave(struct shard *shard, const struct ip *ip)
{
	struct source_lock lock = lock_source(shard->hub, ip);

	if (--lock.source->sessions == 0) {
		table_remove(&lock.stripe->by_key, &shard->heap, &lock.source->node);
		heap_free(&shard->heap, lock.source);
	}
	pthread_mutex_unlock(&lock.stripe->lock);
}
