/* An audience: one worker's members of one room or pattern, in an array for a fan-out to run over.
 * It exists for as long as it has a member. */
#pragma once

#include "core/member.h"
#include "core/shard.h"

struct audience {
	struct table_node node;
	struct member **seats;
	uint32_t count, capacity;
	enum space space;

	/* A fan-out's own, while it runs. */
	uint32_t overlapping; /* the first seats, whose sessions it also reaches in another way */
	struct audience *next_reached;

	struct glob_entry entry; /* entry.glob is its name; only a pattern's is in the index */
	uint8_t name[];
};

/* `hash` is hub_hash_in() of the name. NULL if the worker has no such members. */
struct audience *audience_find(const struct shard *shard, struct bytes name, uint64_t hash);

/* Returns false when out of memory. */
bool audience_seat(struct shard *shard, struct member *member, struct bytes name, enum space space);
void audience_unseat(struct shard *shard, struct member *member);
void audience_swap_seats(struct audience *audience, uint32_t one, uint32_t other);
