#include "cluster/search.h"

#include "cluster/record.h"

/* One more range is asked after at once for so many messages that are still wanted. */
#define MESSAGES_FOR_A_RANGE 8

static struct step *step_of(struct list *node)
{
	return container_of(node, struct step, node);
}

/* Puts it just before `next`, and so later in the log. */
static bool add_range(struct search *search, struct list *next, uint64_t first, uint64_t last)
{
	struct step *range;

	if (first > last)
		return true;
	range = heap_alloc(search->heap, sizeof(*range));
	if (!range)
		return false;
	*range = (struct step){ .first = first, .last = last };
	list_init(&range->batches);
	list_append(next, &range->node);
	return true;
}

static void drop(struct search *search, struct step *step)
{
	list_remove(&step->node);
	batch_release_all(&step->batches, search->heap);
	heap_free(search->heap, step);
}

void search_end(struct search *search)
{
	list_for_each (node, &search->steps)
		drop(search, step_of(node));
}

static void set_whole_after(struct errand_past *past, uint64_t record, bool is_all)
{
	past->after = record_position(0, record).sequence;
	past->is_all = is_all;
}

bool search_start(struct search *search, struct errand_past *past, uint64_t last, struct heap *heap)
{
	uint64_t after = record_through(past->after);

	*search = (struct search){ .past = past, .heap = heap };
	list_init(&search->steps);
	set_whole_after(past, after, after == 0);
	return add_range(search, &search->steps, after + 1, last);
}

/* A range is not worth asking after once the records that are later than it are enough, nor while
 * the records that wait take up as much as the whole answer may. */
size_t search_next_ranges(const struct search *search, struct step **ranges, size_t max)
{
	const struct errand_past *past = search->past;
	uint64_t messages = search->messages, waiting_bytes = 0;
	size_t count = 0;

	list_for_each (node, &search->steps)
		waiting_bytes += step_of(node)->bytes;
	max = MIN(max, 1 + (past->messages - messages) / MESSAGES_FOR_A_RANGE);
	if (waiting_bytes > past->bytes)
		max = 1;
	list_for_each (node, &search->steps) {
		if (count == max || messages > past->messages)
			break;
		messages += step_of(node)->messages;
		if (step_of(node)->kind == STEP_RANGE)
			ranges[count++] = step_of(node);
	}
	return count;
}

void search_found_none(struct search *search, struct step *range)
{
	drop(search, range);
}

/* The step becomes the record's, behind the two halves of what follows it. */
bool search_found(struct search *search, struct step *range, uint64_t record, struct list *batches)
{
	uint64_t last = range->last, middle = record + 1 + (last - record) / 2;

	range->first = range->last = record;
	range->kind = batches ? STEP_RECORD : STEP_UNREADABLE;
	if (batches)
		list_move_after(&range->batches, batches, batches);
	list_for_each (node, &range->batches) {
		const struct batch *batch = container_of(node, struct batch, in_room);

		range->messages += batch->count;
		range->bytes += heap_size_of(batch);
	}
	return add_range(search, &range->node, middle, last) &&
	       add_range(search, &range->node, record + 1, middle - 1);
}

/* It takes one record more than it needs, so that history knows which message the rest follow.
 * Returns whether to go on. */
static bool take_record(struct search *search, struct step *record, uint64_t now_ns)
{
	struct errand_past *past = search->past;
	const struct batch *oldest = list_first(&record->batches, struct batch, in_room);
	bool is_all;

	if (record->kind == STEP_UNREADABLE) {
		set_whole_after(past, record->first, true);
		return false;
	}
	search->messages += record->messages;
	search->bytes += record->bytes;
	is_all = search->bytes > past->bytes || now_ns - oldest->time_ns > past->age_ns;
	list_move_after(past->batches.next, &record->batches, &record->batches);
	if (!is_all && search->messages <= past->messages)
		return true;
	set_whole_after(past, record->first - 1, is_all);
	return false;
}

void search_take_due(struct search *search, uint64_t now_ns)
{
	struct step *step;

	while ((step = list_first(&search->steps, struct step, node)) && step->kind != STEP_RANGE) {
		if (take_record(search, step, now_ns))
			drop(search, step);
		else
			search_end(search);
	}
}

void search_keep_from(struct search *search, uint64_t first)
{
	struct errand_past *past = search->past;
	struct batch *batch;

	if (record_through(past->after) + 1 >= first)
		return;
	set_whole_after(past, first - 1, true);
	while ((batch = list_first(&past->batches, struct batch, in_room)) &&
	       batch->first.sequence <= past->after) {
		list_remove(&batch->in_room);
		batch_release(batch, search->heap);
	}
}
