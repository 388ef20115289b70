#include "core/history.h"

static struct batch *oldest_in_room(const struct room *room)
{
	return list_first(&room->history, struct batch, in_room);
}

static _Atomic uint64_t *oldest_hint(const struct room_lock *lock)
{
	struct directory *directory = lock->shard->hub->directory;

	return &directory->oldest_ns[lock->stripe - directory->stripes];
}

/* Returns the memory that history no longer holds. */
static size_t forget(const struct room_lock *lock, struct batch *batch)
{
	size_t size = heap_size_of(batch);

	list_remove(&batch->in_room);
	list_remove(&batch->in_stripe);
	batch_release(batch, &lock->shard->heap);
	return size;
}

static size_t forget_through(const struct room_lock *lock, uint64_t sequence)
{
	struct batch *batch;
	size_t freed = 0;

	while ((batch = oldest_in_room(lock->room)) && batch_last_sequence(batch) <= sequence)
		freed += forget(lock, batch);
	return freed;
}

static void remember(const struct room_lock *lock, struct batch *batch)
{
	_Atomic uint64_t *hint = oldest_hint(lock);

	batch->room = lock->room;
	list_append(&lock->room->history, &batch_hold(batch)->in_room);
	list_append(&lock->stripe->history, &batch->in_stripe);
	if (atomic_load_explicit(hint, memory_order_relaxed) == NEVER)
		atomic_store_explicit(hint, batch->time_ns, memory_order_relaxed);
}

/* A full room mostly swaps one batch for another of its size, and then the workers need not
 * fight over this cache line. */
static void account(const struct room_lock *lock, size_t added, size_t freed)
{
	if (added != freed)
		lock->shard->hub->usage.history_bytes += added - freed;
}

static uint64_t horizon_by_count(const struct room *room)
{
	return room->newest.sequence - MIN(room->newest.sequence, room->policy->history_messages);
}

void history_append(const struct room_lock *lock, struct batch *batch)
{
	const struct room *room = lock->room;
	size_t size = heap_size_of(batch);

	/* History has no holes, so what precedes a batch that cannot be kept is of no more use. */
	if (room->policy->history_messages == 0 || size > lock->shard->settings->history_bytes) {
		account(lock, 0, forget_through(lock, room->newest.sequence));
		return;
	}
	remember(lock, batch);
	account(lock, size, forget_through(lock, horizon_by_count(room)));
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

uint64_t history_horizon(const struct room *room)
{
	const struct batch *oldest = oldest_in_room(room);

	if (!oldest)
		return room->newest.sequence;
	return MAX(oldest->first.sequence - 1, horizon_by_count(room));
}

/* STRIPES if no room has any history. */
static unsigned find_oldest_stripe(const struct directory *directory)
{
	unsigned found = STRIPES;
	uint64_t oldest_ns = NEVER;

	for (unsigned i = 0; i < STRIPES; i++) {
		uint64_t ns = atomic_load_explicit(&directory->oldest_ns[i], memory_order_relaxed);

		if (ns < oldest_ns) {
			oldest_ns = ns;
			found = i;
		}
	}
	return found;
}

/* If the stripe's hint was out of date, this only corrects it, as another may now be older. */
static void evict_from(struct shard *shard, unsigned stripe)
{
	struct room_lock lock = room_lock_stripe(shard, stripe);
	struct batch *batch = list_first(&lock.stripe->history, struct batch, in_stripe);

	if (batch && batch->time_ns <= *oldest_hint(&lock)) {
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
	while (shard->hub->usage.history_bytes > shard->settings->history_bytes) {
		unsigned stripe = find_oldest_stripe(shard->hub->directory);

		if (stripe == STRIPES)
			return;
		evict_from(shard, stripe);
	}
}
