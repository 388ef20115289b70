/* Packing errands into records. One may join an earlier record of its room, and so pass the
 * errands of other rooms, unless one of those is from its own session. */
#include "cluster/record.h"
#include "cluster/window.h"

/* A collision only costs a chance to merge, so these need no secret. */
static size_t slot_of(uint64_t key)
{
	return (key * UINT64_C(0x9e3779b97f4a7c15) >> 32) % WINDOW_HINTS;
}

static uint64_t hash_room(const struct errand *errand)
{
	uint64_t hash = errand->space;

	for (size_t i = 0; i < errand->name_len; i++)
		hash = hash * 131 + errand->name[i];
	return hash;
}

static bool can_join(const struct flight *flight, const struct errand *errand, size_t record_max)
{
	const struct errand *first = errand_of(flight->errands.first);

	return first->space == errand->space &&
	       bytes_equal(errand_name(first), errand_name(errand)) &&
	       flight->messages + errand->batch->count <= RECORD_MESSAGES_MAX &&
	       flight->len + record_batch_len(errand->batch) <= MIN(record_max, WINDOW_MERGE_BYTES);
}

static struct flight *open_flight(struct window *window, const struct errand *errand,
				  const struct link_state *link)
{
	struct flight *flight;

	if (window->opened - window->retired >= (window->is_wary ? 1 : WINDOW_FLIGHTS))
		return NULL;
	flight = window_flight(window, ++window->opened);
	*flight = (struct flight){ .id = window->opened,
				   .len = record_head_len(errand_name(errand)),
				   .epoch = link->epoch,
				   .due_ns = link->now_ns + window->patience_ns };
	window->len += flight->len;
	return flight;
}

/* Flights up to `sent` have left. Gives NULL if the window is full. */
static struct flight *find_flight(struct window *window, const struct errand *errand, uint64_t sent,
				  const struct link_state *link)
{
	uint64_t *of_room = &window->by_room[slot_of(hash_room(errand))];
	uint64_t *of_session = &window->by_session[slot_of(errand->session_id)];
	struct flight *flight = window_flight(window, *of_room);

	if (*of_room <= sent || *of_room < *of_session ||
	    !can_join(flight, errand, link->record_max))
		flight = open_flight(window, errand, link);
	if (flight)
		*of_room = *of_session = flight->id;
	return flight;
}

/* Until it is stored, an errand's position is that of its first message within the record. */
static void board(struct window *window, struct flight *flight, struct errand *errand)
{
	size_t len = record_batch_len(errand->batch);

	errand->position.sequence = flight->messages;
	letter_queue_push(&flight->errands, &errand->letter);
	flight->messages += errand->batch->count;
	flight->errand_count++;
	flight->len += len;
	window->errand_count++;
	window->len += len;
}

static bool is_too_large(const struct errand *errand, size_t record_max)
{
	return record_head_len(errand_name(errand)) + record_batch_len(errand->batch) > record_max;
}

void window_pack(struct window *window, const struct link_state *link)
{
	uint64_t sent = window->opened;
	struct errand *errand;

	while ((errand = errand_of(window->waiting.first)) &&
	       window->errand_count < WINDOW_ERRANDS && window->len < WINDOW_BYTES) {
		struct flight *flight = NULL;

		if (!is_too_large(errand, link->record_max) &&
		    !(flight = find_flight(window, errand, sent, link)))
			return;
		letter_queue_pop(&window->waiting);
		if (flight)
			board(window, flight, errand);
		else
			window->ops->finish(window, errand, REFUSAL_CLUSTER_TOO_LARGE);
	}
}
