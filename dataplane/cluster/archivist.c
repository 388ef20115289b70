/* The archivist: fetches the newest part of a room's history from the log.
 *
 * JetStream finds only the next record of a subject, never the one before. So a range is searched
 * by halves, the later first, which takes about two requests for each record.
 */
#include <errno.h>

#include "base/clock.h"
#include "cluster/jetstream.h"
#include "cluster/record.h"
#include "cluster/streams.h"
#include "cluster/subject.h"

#define SEARCHES_MAX 32
/* Each halving leaves a record and a range behind it, and a sequence has 48 bits. */
#define STEPS_MAX (2 * (64 - RECORD_INDEX_BITS) + 3)

/* A range of the log to search, or a record that was found and waits for its turn. */
struct step {
	uint64_t first, last;
	bool is_record;
	bool is_unreadable;
	struct list batches;
};

struct search {
	struct errand *errand; /* NULL if the search is free */
	struct subject subject;
	uint64_t messages, bytes; /* taken so far */
	unsigned depth; /* 0 once it has all that it needs */
	struct step steps[STEPS_MAX]; /* the latest in the log is on top */
};

struct archivist {
	struct desk *desk;
	struct letter_queue waiting;
	unsigned count;
	struct search *searches[SEARCHES_MAX];
};

static struct step *push(struct search *search, uint64_t first, uint64_t last)
{
	struct step *step = &search->steps[search->depth];

	*step = (struct step){ .first = first, .last = last };
	list_init(&step->batches);
	search->depth += first <= last;
	return step;
}

static void drop_steps(struct search *search, struct heap *heap)
{
	while (search->depth)
		batch_release_all(&search->steps[--search->depth].batches, heap);
}

/* What it has is whole after this record, and it takes no more. */
static void stop_after(struct search *search, uint64_t record, bool is_all, struct heap *heap)
{
	search->errand->past.after = record_position(0, record).sequence;
	search->errand->past.is_all = is_all;
	drop_steps(search, heap);
}

/* It takes one record more than it needs, so that history knows which message it follows. */
static void take_record(struct search *search, struct step *step, struct heap *heap)
{
	struct errand_past *past = &search->errand->past;
	bool is_too_old = false;
	struct batch *batch;

	if (step->is_unreadable) {
		stop_after(search, step->first, true, heap);
		return;
	}
	while ((batch = list_last(&step->batches, struct batch, in_room))) {
		search->messages += batch->count;
		search->bytes += heap_size_of(batch);
		is_too_old = clock_now_ns() - batch->time_ns > past->age_ns;
		list_move_to_end(past->batches.next, &batch->in_room);
	}
	if (is_too_old || search->bytes > past->bytes)
		stop_after(search, step->first - 1, true, heap);
	else if (search->messages > past->messages)
		stop_after(search, step->first - 1, false, heap);
}

static void take_due_records(struct search *search, struct heap *heap)
{
	while (search->depth && search->steps[search->depth - 1].is_record)
		take_record(search, &search->steps[--search->depth], heap);
}

static int push_record(struct desk *desk, struct search *search, const struct stored *record)
{
	uint64_t now_ns = clock_now_ns();
	const struct record_context context = {
		.last = record_position(search->errand->position.epoch, record->sequence),
		.time_ns = now_ns - MIN(now_ns, record->age_ns),
		.node = desk->cluster->uplink.node,
	};
	struct step *step = push(search, record->sequence, record->sequence);
	enum space space;
	int status = record_open(record->data, &context, &desk->heap, &space, &step->batches);

	step->is_record = true;
	step->is_unreadable = status == -EPROTO;
	return status == -ENOMEM ? status : 0;
}

/* Takes the answer about the range on top. Returns 0 or -ENOMEM. */
static int advance(struct desk *desk, struct search *search, const struct lookup *lookup)
{
	uint64_t last = search->steps[--search->depth].last, found = lookup->found.sequence;

	if (!lookup->status && found <= last) {
		uint64_t middle = found + 1 + (last - found) / 2;

		if (push_record(desk, search, &lookup->found))
			return -ENOMEM;
		push(search, found + 1, middle - 1);
		push(search, middle, last);
	}
	take_due_records(search, &desk->heap);
	return 0;
}

static void finish(struct archivist *archivist, unsigned index, enum refusal refusal)
{
	struct search *search = archivist->searches[index];
	struct desk *desk = archivist->desk;

	drop_steps(search, &desk->heap);
	desk_send_home(desk, search->errand, refusal);
	heap_free(&desk->heap, search);
	archivist->searches[index] = archivist->searches[--archivist->count];
}

static void start(struct archivist *archivist, struct errand *errand)
{
	struct cluster *cluster = archivist->desk->cluster;
	struct search *search = heap_alloc(&archivist->desk->heap, sizeof(*search));
	uint64_t after = record_through(errand->past.after);

	if (!search) {
		desk_send_home(archivist->desk, errand, REFUSAL_NO_MEMORY);
		return;
	}
	*search = (struct search){
		.errand = errand,
		.subject = subject_of(cluster->options, AREA_LOG, SPACE_ROOMS, errand_name(errand)),
	};
	errand->past.after = record_position(0, after).sequence;
	errand->past.is_all = after == 0;
	push(search, after + 1, record_through(errand->position.sequence));
	archivist->searches[archivist->count++] = search;
	cluster_count(cluster, cluster_history_fetches, 1);
}

/* One request for each search that has a range left. Returns whether all were answered. */
static bool search_on(struct archivist *archivist)
{
	struct lookup lookups[SEARCHES_MAX];
	unsigned indexes[SEARCHES_MAX], count = 0;
	bool is_well = true;

	for (unsigned i = 0; i < archivist->count; i++) {
		const struct search *search = archivist->searches[i];

		if (!search->depth)
			continue;
		indexes[count] = i;
		lookups[count++] =
			(struct lookup){ .subject = search->subject.text,
					 .sequence = search->steps[search->depth - 1].first };
	}
	jetstream_look_up(archivist->desk->cluster, STREAM_LOG, lookups, count);
	for (unsigned i = count; i--;) {
		if (lookups[i].status && lookups[i].status != -ENOENT)
			is_well = false;
		else if (advance(archivist->desk, archivist->searches[indexes[i]], &lookups[i]))
			finish(archivist, indexes[i], REFUSAL_NO_MEMORY);
	}
	jetstream_release(lookups, count);
	return is_well;
}

/* The log may have dropped records of the room before the search came to them. */
static void keep_what_is_whole(struct errand_past *past, uint64_t first_record, struct heap *heap)
{
	uint64_t floor = record_position(0, MAX(first_record, 1U) - 1).sequence;
	struct batch *batch;

	if (past->after >= floor)
		return;
	past->after = floor;
	past->is_all = true;
	while ((batch = list_first(&past->batches, struct batch, in_room)) &&
	       batch->first.sequence <= floor) {
		list_remove(&batch->in_room);
		batch_release(batch, heap);
	}
}

static bool has_finished_search(const struct archivist *archivist)
{
	for (unsigned i = 0; i < archivist->count; i++)
		if (!archivist->searches[i]->depth)
			return true;
	return false;
}

/* Returns whether NATS answered. */
static bool conclude(struct archivist *archivist)
{
	struct log_state log;
	struct error unused;

	if (!has_finished_search(archivist))
		return true;
	if (streams_survey(archivist->desk->cluster, false, &log, &unused))
		return false;
	for (unsigned i = archivist->count; i--;) {
		struct errand *errand = archivist->searches[i]->errand;
		uint64_t end = record_through(errand->position.sequence);

		if (archivist->searches[i]->depth)
			continue;
		keep_what_is_whole(&errand->past,
				   log.epoch == errand->position.epoch ? MIN(log.first, end + 1)
								       : end + 1,
				   &archivist->desk->heap);
		finish(archivist, i, REFUSAL_NONE);
	}
	return true;
}

static void take_errands(struct archivist *archivist)
{
	struct desk *desk = archivist->desk;
	struct letter_queue *waiting = &archivist->waiting;

	desk_collect(desk, waiting);
	for (unsigned i = archivist->count; i--;)
		if (desk_is_overdue(desk, archivist->searches[i]->errand))
			finish(archivist, i, REFUSAL_CLUSTER_DOWN);
	desk_fail_overdue(desk, waiting);
	while (waiting->first && archivist->count < SEARCHES_MAX)
		start(archivist, errand_of(letter_queue_pop(waiting)));
}

void archivist_run(struct desk *desk)
{
	struct archivist archivist = { .desk = desk };

	while (!desk->cluster->is_stopping) {
		uint64_t rest_ns = NS_PER_S;

		take_errands(&archivist);
		if (archivist.count)
			rest_ns = desk->cluster->epoch && search_on(&archivist) &&
						  conclude(&archivist)
					  ? 0
					  : RETRY_PAUSE_NS;
		desk_wait(desk, clock_now_ns() + rest_ns);
	}
	take_errands(&archivist);
	desk_wake_workers(desk);
}
