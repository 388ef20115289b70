#include "core/parcel.h"

/* For all of a worker's publishers together, so that many of them, or ones that have hung up,
 * cannot fill memory either. */
#define WORKER_CREDIT_BYTES (32 * MIB)

static bool worker_has_credit(const struct shard *shard)
{
	return shard->in_flight < WORKER_CREDIT_BYTES;
}

bool parcel_credit_covers(const struct session *session, size_t pending)
{
	return session->in_flight + pending < session->shard->settings->credit_bytes &&
	       worker_has_credit(session->shard);
}

bool parcel_prepare(const struct room_lock *lock, const struct batch *batch, struct parcel **parcel)
{
	const struct room *room = lock->room;
	uint64_t pattern_workers = batch->kind == BATCH_MESSAGES ? room->patterns.workers : 0;
	unsigned copies = (unsigned)__builtin_popcountll(room->workers | pattern_workers);

	*parcel = NULL;
	if (copies == 0)
		return true;
	*parcel = heap_alloc(&lock->shard->heap,
			     sizeof(struct parcel) + copies * sizeof(struct parcel_copy));
	if (!*parcel)
		return false;
	**parcel = (struct parcel){
		.room_hash = lock->hash,
		.pattern_workers = pattern_workers,
		.unopened = copies,
		.home = lock->shard->index,
		.homeward.kind = LETTER_CREDIT,
	};
	return true;
}

void parcel_post(const struct room_lock *lock, struct parcel *parcel, struct session *publisher,
		 struct batch *batch)
{
	struct shard *shard = lock->shard;
	struct parcel_copy *copy = parcel->copies;
	uint64_t workers = lock->room->workers | parcel->pattern_workers;

	parcel->batch = batch_hold(batch);
	parcel->ticket = lock->stripe->next_ticket++;
	parcel->publisher = publisher;
	parcel->publisher_id = publisher->id;
	parcel->cost = (uint32_t)(heap_size_of(batch) + heap_size_of(parcel));
	publisher->in_flight += parcel->cost;
	shard->in_flight += parcel->cost;
	shard_count(shard, batches_crossed, (workers & ~shard_bit(shard)) != 0);

	for (; workers; workers &= workers - 1, copy++) {
		*copy = (struct parcel_copy){ .letter.kind = LETTER_DELIVERY, .parcel = parcel };
		shard_post(shard, (unsigned)__builtin_ctzll(workers), &copy->letter);
	}
}

static void return_credit(struct shard *shard, const struct parcel *parcel)
{
	struct session *publisher = parcel->publisher;
	bool worker_was_starved = !worker_has_credit(shard);

	shard->in_flight -= parcel->cost;
	if (publisher->id == parcel->publisher_id) {
		publisher->in_flight -= parcel->cost;
		if (list_is_linked(&publisher->in_waiting) && parcel_credit_covers(publisher, 0))
			session_resume_later(publisher);
	}
	if (worker_was_starved && worker_has_credit(shard))
		list_for_each (node, &shard->starved)
			session_resume_later(container_of(node, struct session, in_waiting));
}

void parcel_come_home(struct shard *shard, struct letter *letter)
{
	struct parcel *parcel = container_of(letter, struct parcel, homeward);

	return_credit(shard, parcel);
	batch_release(parcel->batch, &shard->heap);
	heap_free(&shard->heap, parcel);
}

void parcel_opened(struct shard *shard, struct parcel *parcel)
{
	/* Orders every worker's reads before the parcel is freed. */
	if (atomic_fetch_sub_explicit(&parcel->unopened, 1, memory_order_acq_rel) > 1)
		return;
	if (parcel->home == shard->index)
		parcel_come_home(shard, &parcel->homeward);
	else
		shard_post(shard, parcel->home, &parcel->homeward);
}
