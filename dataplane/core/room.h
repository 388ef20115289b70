/* Rooms, and the directory in which every worker finds them.
 *
 * Threading: the directory is split by hash into stripes, and a stripe's lock is the lock of each
 * room in it. Finding, making, using and removing a room is therefore one short critical section,
 * and nothing holds a reference to a room outside one. No two stripes are ever locked together.
 */
#pragma once

#include <pthread.h>

#include "core/interests.h"
#include "core/member.h"

/* So many that two busy rooms seldom share a lock, and so few that all can be scanned. */
#define STRIPES 1024

struct room {
	struct table_node node;
	struct list in_stripe;
	const struct room_policy *policy;
	struct position newest;

	struct list members;
	uint64_t workers; /* that have members */
	uint32_t member_count;
	uint32_t presence_counts[PRESENCE_ALWAYS + 1]; /* members, by how much they want to know */
	struct pattern_reach patterns;

	struct list history; /* of batches, oldest first, with no hole up to `newest` */
	uint64_t history_count; /* messages in them, which may be part of a batch too many */
	struct feed *feed; /* for a shared room; see core/feed.h */
	struct batch *last_value;
	uint64_t last_value_expiry_ns;

	uint32_t kept_until_s; /* even if it is empty; see room_await_members() */
	uint8_t space; /* enum space */
	uint16_t name_len;
	uint8_t name[];
};

struct stripe {
	_Alignas(CACHE_LINE) pthread_mutex_t lock;
	uint64_t next_ticket; /* numbers all that its rooms order, across their lives */
	struct table by_name;
	struct list rooms; /* those that have members come first */
	struct list history; /* the batches of all its rooms, oldest first */
};

struct directory {
	struct stripe stripes[STRIPES];
	/* No later than each stripe's oldest batch; NEVER only if it has none. Kept together, and
	 * seldom written, so that finding the oldest of all takes no lock. */
	_Atomic uint64_t oldest_ns[STRIPES];
	_Atomic uint64_t next_epoch;
};

/* A worker's hold on a stripe's lock, and the room that it came for. */
struct room_lock {
	struct shard *shard;
	struct stripe *stripe;
	struct room *room; /* NULL if there is none */
	uint64_t hash;
	enum space space;
};

/* NULL when out of memory. */
struct directory *directory_new(uint64_t first_epoch);
void directory_free(struct directory *directory);

/* Locks the room's stripe, whether or not the room exists. */
struct room_lock room_lock_in(struct shard *shard, enum space space, struct bytes name);
/* Locks a stripe, with no room in hand. */
struct room_lock room_lock_stripe(struct shard *shard, unsigned stripe);
/* Makes the room that room_lock_in() looked for, unless it found it. */
enum refusal room_ensure(struct room_lock *lock, struct bytes name);
/* Keeps the room in hand for a while even if it is empty, so that the positions of members who were
 * closed for an upgrade still hold when they return. */
void room_await_members(const struct room_lock *lock);
/* Puts down the room in hand, and removes it if it has no member, history or last value. */
void room_put_down(struct room_lock *lock);
/* Puts down the room in hand, if there is one, and unlocks. */
void room_unlock(struct room_lock *lock);

/* For a thread that has no shard, and so neither makes rooms nor removes them. */
struct room_lock room_peek(struct hub *hub, enum space space, struct bytes name);
struct room_lock room_peek_stripe(struct hub *hub, unsigned stripe);
void room_end_peek(const struct room_lock *lock);

const struct room_policy *room_policy_for(const struct settings *settings, struct bytes name);

static inline struct room_lock room_lock(struct shard *shard, struct bytes name)
{
	return room_lock_in(shard, SPACE_ROOMS, name);
}

static inline struct bytes room_name(const struct room *room)
{
	return bytes_of(room->name, room->name_len);
}
