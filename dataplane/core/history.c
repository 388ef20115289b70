#include "core/history.h"

#include "core/feed.h"

/* A worker reserves history.memory a step at a time, so that it seldom writes to the total that all
 * of them read. The share keeps what WORKERS_MAX of them leave unused under 2% of the limit. */
#define STEP_BYTES_MAX (16 * KIB)
#define STEP_SHARE 8192

/* Enough for one scan of the stripes to cost less than the evictions that it serves. */
#define SHORTLIST_MAX 16

/* A stripe, and its hint when it was read. */
struct candidate {
	uint64_t oldest_ns;
	unsigned stripe;
};

/* The stripes whose history is oldest, in that order. */
struct shortlist {
	unsigned count;
	struct candidate candidates[SHORTLIST_MAX];
	uint64_t others_ns; /* no other stripe has anything older */
};

static struct batch *oldest_in_room(const struct room *room)
{
	return list_first(&room->history, struct batch, in_room);
}

static _Atomic uint64_t *oldest_hint(const struct room_lock *lock)
{
	struct directory *directory = lock->shard->hub->directory;

	return &directory->oldest_ns[lock->stripe - directory->stripes];
}

static void raise_floor(const struct room *room, uint64_t sequence)
{
	if (!room->feed)
		return;
	room->feed->floor = sequence;
	room->feed->has_all_past = true;
}

/* Returns the memory that history no longer holds. */
static size_t forget(const struct room_lock *lock, struct batch *batch)
{
	size_t size = heap_size_of(batch);

	raise_floor(lock->room, batch_last_sequence(batch));
	lock->room->history_count -= batch->count;
	list_remove(&batch->in_room);
	list_remove(&batch->in_stripe);
	batch_release(batch, &lock->shard->heap);
	return size;
}

/* Drops each batch that is not needed to keep this many messages. */
static size_t forget_beyond(const struct room_lock *lock, uint64_t messages)
{
	struct batch *batch;
	size_t freed = 0;

	while ((batch = oldest_in_room(lock->room)) &&
	       lock->room->history_count - batch->count >= messages)
		freed += forget(lock, batch);
	return freed;
}

static void remember(const struct room_lock *lock, struct batch *batch)
{
	_Atomic uint64_t *hint = oldest_hint(lock);

	batch->room = lock->room;
	lock->room->history_count += batch->count;
	list_append(&lock->room->history, &batch_hold(batch)->in_room);
	list_append(&lock->stripe->history, &batch->in_stripe);
	if (atomic_load_explicit(hint, memory_order_relaxed) == NEVER)
		atomic_store_explicit(hint, batch->time_ns, memory_order_relaxed);
}

static void account(const struct room_lock *lock, size_t added, size_t freed)
{
	struct shard *shard = lock->shard;
	uint64_t step = MIN(STEP_BYTES_MAX, shard->settings->history_bytes / STEP_SHARE);
	uint64_t spare = atomic_load_explicit(&shard->history_spare, memory_order_relaxed) + freed;

	if (spare >= added && spare - added <= 2 * step) {
		atomic_store_explicit(&shard->history_spare, spare - added, memory_order_relaxed);
		return;
	}
	shard->hub->usage.history_bytes += added + step - spare;
	shard->history_spare = step;
}

void history_return_spare(struct shard *shard)
{
	shard->hub->usage.history_bytes -= atomic_exchange(&shard->history_spare, 0);
}

uint64_t history_used_bytes(const struct hub *hub)
{
	uint64_t used = hub->usage.history_bytes;

	for (unsigned i = 0; i < hub->shard_count; i++) {
		uint64_t spare = hub->shards[i]->history_spare;

		used -= MIN(used, spare);
	}
	return used;
}

void history_clear(const struct room_lock *lock)
{
	account(lock, 0, forget_beyond(lock, 0));
	raise_floor(lock->room, lock->room->newest.sequence);
}

void history_append(const struct room_lock *lock, struct batch *batch)
{
	const struct room *room = lock->room;
	size_t size = heap_size_of(batch);

	/* History has no holes, so what precedes a batch that cannot be kept is of no more use. */
	if (room->policy->history_messages == 0 || size > lock->shard->settings->history_bytes) {
		history_clear(lock);
		return;
	}
	remember(lock, batch);
	account(lock, size, forget_beyond(lock, room->policy->history_messages));
}

/* They go first in the stripe too, since eviction must take a room's batches oldest first. */
void history_prepend(const struct room_lock *lock, struct list *batches)
{
	struct room *room = lock->room;
	struct batch *batch;
	size_t added = 0;

	while ((batch = list_last(batches, struct batch, in_room))) {
		batch->room = room;
		room->history_count += batch->count;
		added += heap_size_of(batch);
		list_remove(&batch->in_room);
		list_append(room->history.next, &batch->in_room);
		list_append(lock->stripe->history.next, &batch->in_stripe);
		*oldest_hint(lock) = MIN(*oldest_hint(lock), batch->time_ns);
	}
	account(lock, added, forget_beyond(lock, room->policy->history_messages));
}

void history_expire(const struct room_lock *lock)
{
	uint64_t age_ns = lock->room->policy->history_age_ns, now_ns = lock->shard->now_ns;
	struct batch *batch;
	size_t freed = 0;

	while ((batch = oldest_in_room(lock->room)) && now_ns > batch->time_ns &&
	       now_ns - batch->time_ns > age_ns)
		freed += forget(lock, batch);
	account(lock, 0, freed);
}

uint64_t history_length(const struct room *room)
{
	return MIN(room->history_count, room->policy->history_messages);
}

uint64_t history_horizon(const struct room *room)
{
	const struct batch *oldest = oldest_in_room(room);
	uint64_t excess = room->history_count - history_length(room);

	if (room->feed && !excess)
		return room->feed->floor;
	return oldest ? oldest->first.sequence - 1 + excess : room->newest.sequence;
}

/* A shared room's sequences are consecutive only within a batch, so this has to count. */
uint64_t history_before(const struct room *room, uint64_t messages)
{
	if (messages >= history_length(room))
		return history_horizon(room);
	for (struct list *node = room->history.prev;; node = node->prev) {
		const struct batch *batch = container_of(node, struct batch, in_room);

		if (messages < batch->count)
			return batch_last_sequence(batch) - messages;
		messages -= batch->count;
	}
}

/* A full list loses its youngest. */
static void shortlist_offer(struct shortlist *list, uint64_t oldest_ns, unsigned stripe)
{
	unsigned at;

	if (oldest_ns >= list->others_ns)
		return;
	for (at = list->count++; at && list->candidates[at - 1].oldest_ns > oldest_ns; at--)
		list->candidates[at] = list->candidates[at - 1];
	list->candidates[at] = (struct candidate){ oldest_ns, stripe };
	if (list->count == SHORTLIST_MAX)
		list->others_ns = list->candidates[--list->count].oldest_ns;
}

static struct candidate shortlist_take_oldest(struct shortlist *list)
{
	struct candidate oldest = list->candidates[0];

	memmove(list->candidates, list->candidates + 1, --list->count * sizeof(struct candidate));
	return oldest;
}

/* It stays empty if no room has any history. */
static void shortlist_fill(struct shortlist *list, const struct directory *directory)
{
	list->others_ns = NEVER;
	for (unsigned i = 0; i < STRIPES; i++)
		shortlist_offer(
			list, atomic_load_explicit(&directory->oldest_ns[i], memory_order_relaxed),
			i);
}

/* If the stripe's hint was out of date, this only corrects it, as another may now be older. */
static void evict_from(struct shard *shard, struct candidate candidate)
{
	struct room_lock lock = room_lock_stripe(shard, candidate.stripe);
	struct batch *batch = list_first(&lock.stripe->history, struct batch, in_stripe);

	if (batch && batch->time_ns <= candidate.oldest_ns) {
		lock.room = batch->room;
		shard_count(shard, history_evicted, batch->count);
		account(&lock, 0, forget(&lock, batch));
		batch = list_first(&lock.stripe->history, struct batch, in_stripe);
	}
	*oldest_hint(&lock) = batch ? batch->time_ns : NEVER;
	room_unlock(&lock);
}

void history_fit_memory(struct shard *shard)
{
	const struct directory *directory = shard->hub->directory;
	struct shortlist list;

	list.count = 0;
	while (shard->hub->usage.history_bytes > shard->settings->history_bytes) {
		struct candidate oldest;

		if (list.count == 0)
			shortlist_fill(&list, directory);
		if (list.count == 0)
			return;
		oldest = shortlist_take_oldest(&list);
		evict_from(shard, oldest);
		shortlist_offer(&list, directory->oldest_ns[oldest.stripe], oldest.stripe);
	}
}
