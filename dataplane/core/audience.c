#include "core/audience.h"

#define SEATS_MIN 8

struct audience *audience_find(const struct shard *shard, struct bytes name, uint64_t hash)
{
	table_for_each (node, &shard->audiences, hash) {
		struct audience *audience = container_of(node, struct audience, node);

		if (bytes_equal(audience->entry.glob, name))
			return audience;
	}
	return NULL;
}

/* With many rooms or many workers, most audiences are tiny. Their seats go behind the name, in what
 * the heap rounded up, which saves an allocation and a cache miss. */
static void use_spare_seats(struct audience *audience)
{
	size_t used = roundup(sizeof(*audience) + audience->entry.glob.len, sizeof(void *));

	audience->seats = (struct member **)((char *)audience + used);
	audience->capacity =
		(uint32_t)MIN((heap_size_of(audience) - used) / sizeof(void *), SEATS_MIN / 2);
}

static void free_seats(struct shard *shard, struct audience *audience)
{
	if (audience->capacity >= SEATS_MIN)
		heap_free(&shard->heap, audience->seats);
}

static struct audience *create(struct shard *shard, struct bytes name, uint64_t hash,
			       enum space space)
{
	struct audience *audience = heap_alloc(&shard->heap, sizeof(*audience) + name.len);

	if (!audience)
		return NULL;
	*audience = (struct audience){ .space = space,
				       .entry.glob = bytes_of(audience->name, name.len) };
	bytes_copy(audience->name, name);
	use_spare_seats(audience);
	if (space == SPACE_PATTERNS &&
	    !glob_index_add(&shard->patterns, &shard->heap, &audience->entry)) {
		heap_free(&shard->heap, audience);
		return NULL;
	}
	table_insert(&shard->audiences, &shard->heap, &audience->node, hash);
	return audience;
}

static void destroy(struct shard *shard, struct audience *audience)
{
	if (audience->space == SPACE_PATTERNS)
		glob_index_remove(&shard->patterns, &shard->heap, &audience->entry);
	table_remove(&shard->audiences, &shard->heap, &audience->node);
	free_seats(shard, audience);
	heap_free(&shard->heap, audience);
}

static bool resize(struct shard *shard, struct audience *audience, uint32_t capacity)
{
	struct member **seats = heap_alloc(&shard->heap, capacity * sizeof(void *));

	if (!seats)
		return false;
	bytes_copy(seats, bytes_of(audience->seats, audience->count * sizeof(void *)));
	free_seats(shard, audience);
	audience->seats = seats;
	audience->capacity = capacity;
	return true;
}

bool audience_seat(struct shard *shard, struct member *member, struct bytes name, enum space space)
{
	uint64_t hash = hub_hash_in(shard->hub, space, name);
	struct audience *audience = audience_find(shard, name, hash);

	if (!audience)
		audience = create(shard, name, hash, space);
	if (!audience)
		return false;
	if (audience->count == audience->capacity &&
	    !resize(shard, audience, MAX(2 * audience->capacity, SEATS_MIN))) {
		if (audience->count == 0)
			destroy(shard, audience);
		return false;
	}
	member->audience = audience;
	member->seat = audience->count++;
	audience->seats[member->seat] = member;
	return true;
}

void audience_unseat(struct shard *shard, struct member *member)
{
	struct audience *audience = member->audience;
	struct member *last = audience->seats[--audience->count];

	last->seat = member->seat;
	audience->seats[last->seat] = last;
	if (audience->count == 0)
		destroy(shard, audience);
	else if (audience->capacity > SEATS_MIN && audience->count < audience->capacity / 4)
		resize(shard, audience, audience->capacity / 2);
}

void audience_swap_seats(struct audience *audience, uint32_t one, uint32_t other)
{
	struct member *moved = audience->seats[one];

	audience->seats[one] = audience->seats[other];
	audience->seats[one]->seat = one;
	audience->seats[other] = moved;
	moved->seat = other;
}
