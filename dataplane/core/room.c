#include "core/room.h"

#include <stdlib.h>

#include "core/feed.h"
#include "core/glob.h"

#define AWAIT_MEMBERS_S 120

struct directory *directory_new(uint64_t first_epoch)
{
	struct directory *directory = aligned_alloc(_Alignof(struct directory), sizeof(*directory));

	if (!directory)
		return NULL;
	for (unsigned i = 0; i < STRIPES; i++) {
		struct stripe *stripe = &directory->stripes[i];

		/* It spins first, as the holder is on another core and about to finish. */
		*stripe = (struct stripe){ .lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP };
		list_init(&stripe->rooms);
		list_init(&stripe->history);
		atomic_init(&directory->oldest_ns[i], NEVER);
	}
	atomic_init(&directory->next_epoch, first_epoch);
	return directory;
}

/* The rooms go with the workers' heaps. */
void directory_free(struct directory *directory)
{
	free(directory);
}

struct room_lock room_lock_stripe(struct shard *shard, unsigned stripe)
{
	struct room_lock lock = { .shard = shard,
				  .stripe = &shard->hub->directory->stripes[stripe] };

	pthread_mutex_lock(&lock.stripe->lock);
	return lock;
}

struct room_lock room_lock_in(struct shard *shard, enum space space, struct bytes name)
{
	uint64_t hash = hub_hash_in(shard->hub, space, name);
	/* The low bits pick the bucket. */
	struct room_lock lock = room_lock_stripe(shard, (hash >> 32) % STRIPES);

	lock.hash = hash;
	lock.space = space;
	table_for_each (node, &lock.stripe->by_name, hash) {
		struct room *room = container_of(node, struct room, node);

		if (bytes_equal(room_name(room), name))
			lock.room = room;
	}
	return lock;
}

/* To lock a room, a shard only has to lead to the hub. */
struct room_lock room_peek(struct hub *hub, enum space space, struct bytes name)
{
	return room_lock_in(hub->shards[0], space, name);
}

struct room_lock room_peek_stripe(struct hub *hub, unsigned stripe)
{
	return room_lock_stripe(hub->shards[0], stripe);
}

void room_end_peek(const struct room_lock *lock)
{
	pthread_mutex_unlock(&lock->stripe->lock);
}

const struct room_policy *room_policy_for(const struct settings *settings, struct bytes name)
{
	for (size_t i = 0; i < settings->room_rule_count; i++)
		if (glob_matches(bytes_of_text(settings->room_rules[i].glob), name))
			return &settings->room_rules[i].policy;
	return &settings->room_defaults;
}

static struct room *room_new(struct shard *shard, enum space space, struct bytes name)
{
	static const struct room_policy no_history = { .delivery = DELIVERY_ALL };
	struct room *room = heap_alloc(&shard->heap, sizeof(*room) + name.len);

	if (!room)
		return NULL;
	*room = (struct room){
		.policy = space == SPACE_ROOMS ? room_policy_for(shard->hub->first_settings, name)
					       : &no_history,
		.space = (uint8_t)space,
		.newest.epoch = shard->hub->directory->next_epoch++,
		.name_len = (uint16_t)name.len,
	};
	list_init(&room->members);
	list_init(&room->history);
	bytes_copy(room->name, name);
	return room;
}

enum refusal room_ensure(struct room_lock *lock, struct bytes name)
{
	struct shard *shard = lock->shard;

	if (lock->room)
		return REFUSAL_NONE;
	if (!hub_reserve(&shard->hub->usage.rooms, 1, shard->settings->rooms))
		return REFUSAL_TOO_MANY_ROOMS;
	lock->room = room_new(shard, lock->space, name);
	if (!lock->room) {
		shard->hub->usage.rooms--;
		return REFUSAL_NO_MEMORY;
	}
	table_insert(&lock->stripe->by_name, &shard->heap, &lock->room->node, lock->hash);
	list_append(&lock->stripe->rooms, &lock->room->in_stripe);
	return REFUSAL_NONE;
}

void room_await_members(const struct room_lock *lock)
{
	lock->room->kept_until_s = (uint32_t)(lock->shard->now_ns / NS_PER_S) + AWAIT_MEMBERS_S;
}

static bool is_in_use(const struct room *room, uint64_t now_ns)
{
	if (room->feed)
		return room->member_count || room->feed->pins;
	return room->member_count || !list_is_empty(&room->history) || room->last_value ||
	       now_ns < room->kept_until_s * NS_PER_S;
}

static void remove_room(const struct room_lock *lock)
{
	struct room *room = lock->room;
	struct shard *shard = lock->shard;

	if (room->feed)
		feed_close(lock);
	table_remove(&lock->stripe->by_name, &shard->heap, &room->node);
	list_remove(&room->in_stripe);
	heap_free(&shard->heap, room);
	shard->hub->usage.rooms--;
}

void room_put_down(struct room_lock *lock)
{
	struct room *room = lock->room;
	struct shard *shard = lock->shard;

	if (shard->is_stopping)
		room_await_members(lock);
	if (!is_in_use(room, shard->now_ns))
		remove_room(lock);
	lock->room = NULL;
}

void room_unlock(struct room_lock *lock)
{
	if (lock->room)
		room_put_down(lock);
	pthread_mutex_unlock(&lock->stripe->lock);
}
