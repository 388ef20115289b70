#include "core/interests.h"

#include <pthread.h>
#include <stdlib.h>

struct interest {
	struct table_node node;
	struct glob_entry entry;
	uint64_t workers;
	uint32_t members;
	uint8_t pattern[];
};

struct interests {
	_Atomic uint64_t generation; /* of the answers that rooms remember */
	pthread_mutex_t lock;
	struct table by_pattern;
	struct glob_index index;
};

struct interests *interests_new(void)
{
	struct interests *interests = malloc(sizeof(*interests));

	if (!interests)
		return NULL;
	*interests = (struct interests){ .lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP };
	glob_index_init(&interests->index);
	return interests;
}

void interests_free(struct interests *interests)
{
	free(interests);
}

static struct interest *find(const struct hub *hub, struct bytes pattern)
{
	uint64_t hash = hub_hash(hub, pattern);

	table_for_each (node, &hub->interests->by_pattern, hash) {
		struct interest *interest = container_of(node, struct interest, node);

		if (bytes_equal(interest->entry.glob, pattern))
			return interest;
	}
	return NULL;
}

static enum refusal create(struct shard *shard, struct bytes pattern, struct interest **created)
{
	struct hub *hub = shard->hub;
	struct interest *interest;

	if (hub->usage.patterns >= shard->settings->patterns)
		return REFUSAL_TOO_MANY_PATTERNS;
	interest = heap_alloc(&shard->heap, sizeof(*interest) + pattern.len);
	if (!interest)
		return REFUSAL_NO_MEMORY;
	*interest = (struct interest){ .entry.glob = bytes_of(interest->pattern, pattern.len) };
	bytes_copy(interest->pattern, pattern);
	if (!glob_index_add(&hub->interests->index, &shard->heap, &interest->entry)) {
		heap_free(&shard->heap, interest);
		return REFUSAL_NO_MEMORY;
	}
	table_insert(&hub->interests->by_pattern, &shard->heap, &interest->node,
		     hub_hash(hub, pattern));
	hub->usage.patterns++;
	*created = interest;
	return REFUSAL_NONE;
}

static void destroy(struct shard *shard, struct interest *interest)
{
	struct interests *interests = shard->hub->interests;

	glob_index_remove(&interests->index, &shard->heap, &interest->entry);
	table_remove(&interests->by_pattern, &shard->heap, &interest->node);
	heap_free(&shard->heap, interest);
	shard->hub->usage.patterns--;
}

enum refusal interests_add(struct shard *shard, struct bytes pattern)
{
	struct interests *interests = shard->hub->interests;
	struct interest *interest;
	enum refusal refusal;

	pthread_mutex_lock(&interests->lock);
	interest = find(shard->hub, pattern);
	refusal = interest ? REFUSAL_NONE : create(shard, pattern, &interest);
	if (!refusal) {
		interest->members++;
		interest->workers |= shard_bit(shard);
		interests->generation++;
	}
	pthread_mutex_unlock(&interests->lock);
	return refusal;
}

void interests_remove(struct shard *shard, struct bytes pattern, bool is_last)
{
	struct interests *interests = shard->hub->interests;
	struct interest *interest;

	pthread_mutex_lock(&interests->lock);
	interest = find(shard->hub, pattern);
	if (is_last)
		interest->workers &= ~shard_bit(shard);
	if (--interest->members == 0)
		destroy(shard, interest);
	interests->generation++;
	pthread_mutex_unlock(&interests->lock);
}

static void add_to_reach(void *context, struct glob_entry *entry)
{
	const struct interest *interest = container_of(entry, struct interest, entry);
	struct pattern_reach *reach = context;

	reach->workers |= interest->workers;
	reach->members += interest->members;
}

void interests_refresh(struct interests *interests, struct bytes room, struct pattern_reach *reach)
{
	if (reach->generation == interests->generation)
		return;
	pthread_mutex_lock(&interests->lock);
	*reach = (struct pattern_reach){ .generation = interests->generation };
	glob_index_search(&interests->index, room, add_to_reach, reach);
	pthread_mutex_unlock(&interests->lock);
}
