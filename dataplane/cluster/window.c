#include "cluster/window.h"

#include "cluster/record.h"

/* Errands that are overdue within this of each other are found by one sweep. */
#define SWEEP_GAP_NS (20 * NS_PER_MS)

#define for_each_flight(each, window, after) \
	for (struct flight * (each) = flight_with(window, (after) + 1); (each); \
	     (each) = flight_with(window, (each)->id + 1))

static struct flight *flight_with(struct window *window, uint64_t id)
{
	return id > window->retired && id <= window->opened ? window_flight(window, id) : NULL;
}

static bool is_settled(const struct flight *flight)
{
	return flight->state >= FLIGHT_STORED;
}

static struct flight *unsettled_flight(struct window *window, uint64_t id)
{
	struct flight *flight = flight_with(window, id);

	return flight && !is_settled(flight) ? flight : NULL;
}

static void refuse_flight(struct flight *flight, enum refusal refusal)
{
	flight->state = FLIGHT_REFUSED;
	flight->refusal = refusal;
}

static void doubt(struct window *window, struct flight *flight)
{
	if (flight->state != FLIGHT_SENT)
		return;
	flight->state = FLIGHT_IN_DOUBT;
	flight->due_ns = 0;
	window->is_recovering = true;
}

void window_hear_of_record(struct window *window, uint64_t id, const struct ack *ack)
{
	struct flight *flight = unsettled_flight(window, id);

	if (!flight)
		return;
	if (ack->kind == ACK_DONE) {
		flight->state = FLIGHT_STORED;
		flight->sequence = ack->sequence;
	} else if (ack->kind == ACK_UNHEARD) {
		flight->state = FLIGHT_ABSENT;
		window->is_recovering = true;
	} else if (ack->kind == ACK_TOO_LARGE) {
		refuse_flight(flight, REFUSAL_CLUSTER_TOO_LARGE);
	} else if (ack->kind == ACK_FULL) {
		refuse_flight(flight, REFUSAL_CLUSTER_FULL);
	} else {
		doubt(window, flight);
	}
}

void window_hear_of_fence(struct window *window, uint64_t id, const struct ack *ack)
{
	struct flight *flight = unsettled_flight(window, id);

	if (flight && ack->kind == ACK_DONE) {
		flight->state = FLIGHT_ABSENT;
	} else if (flight && ack->kind == ACK_DUPLICATE) {
		flight->state = FLIGHT_CLAIMED;
		flight->sequence = ack->sequence;
	}
}

void window_hear_of_claim(struct window *window, uint64_t id, enum claimant claimant)
{
	struct flight *flight = unsettled_flight(window, id);

	if (flight && claimant == CLAIMANT_UNKNOWN)
		refuse_flight(flight, REFUSAL_CLUSTER_UNSURE);
	else if (flight)
		flight->state = claimant == CLAIMANT_RECORD ? FLIGHT_STORED : FLIGHT_ABSENT;
}

void window_add(struct window *window, struct errand *errand)
{
	window->sweep_ns = MIN(window->sweep_ns, errand->sent_ns + window->wait_ns);
	letter_queue_push(&window->waiting, &errand->letter);
}

/* What a flight's errands would be told now. `highest` is the greatest sequence of those before
 * it: a record that passed one, on another route, is stored but cannot be called a success. */
static enum refusal verdict_on(const struct flight *flight, uint64_t *highest)
{
	if (flight->state == FLIGHT_REFUSED)
		return flight->refusal;
	if (flight->state == FLIGHT_ABSENT)
		return REFUSAL_CLUSTER_DOWN;
	if (flight->state != FLIGHT_STORED || flight->sequence <= *highest)
		return REFUSAL_CLUSTER_UNSURE;
	*highest = flight->sequence;
	return REFUSAL_NONE;
}

static void finish(struct window *window, const struct flight *flight, struct errand *errand,
		   enum refusal refusal)
{
	if (!refusal) {
		uint64_t following = flight->messages - 1 - errand->position.sequence;

		errand->position = record_position(flight->epoch, flight->sequence);
		errand->position.sequence -= following;
	}
	window->ops->finish(window, errand, refusal);
}

static void retire(struct window *window, struct flight *flight)
{
	enum refusal refusal = verdict_on(flight, &window->highest_sequence);
	struct errand *errand;

	while ((errand = errand_of(letter_queue_pop(&flight->errands))))
		finish(window, flight, errand, refusal);
	if (!refusal)
		window->is_wary = false;
	window->errand_count -= flight->errand_count;
	window->len -= flight->len;
	if (++window->retired == window->opened) {
		window->highest_sequence = 0;
		window->is_recovering = false;
	}
}

static bool is_overtaken(struct window *window, uint64_t id, const struct errand *errand)
{
	for_each_flight (later, window, id) {
		if (later->state != FLIGHT_STORED)
			continue;
		for (struct letter *letter = later->errands.first; letter; letter = letter->next)
			if (errand_of(letter)->session_id == errand->session_id)
				return true;
	}
	return false;
}

/* Moves to `again` the errands of an absent flight that can still be stored in order. */
static void salvage(struct window *window, struct flight *flight, struct letter_queue *again)
{
	struct letter_queue overtaken = { 0 };
	struct errand *errand;

	while ((errand = errand_of(letter_queue_pop(&flight->errands))))
		letter_queue_push(is_overtaken(window, flight->id, errand) ? &overtaken : again,
				  &errand->letter);
	flight->errands = overtaken;
}

/* A flight that has lost all its errands is of no more interest. */
static bool is_open_question(const struct flight *flight)
{
	return !is_settled(flight) && flight->errands.first;
}

/* Once every flight is settled, empties the window and puts what is absent first in line. */
static void start_over(struct window *window, uint64_t now_ns)
{
	struct letter_queue again = { 0 };
	struct letter *letter;

	for_each_flight (flight, window, window->retired)
		if (is_open_question(flight))
			return;
	for_each_flight (flight, window, window->retired) {
		if (flight->state == FLIGHT_ABSENT)
			salvage(window, flight, &again);
		retire(window, flight);
	}
	while ((letter = letter_queue_pop(&window->waiting)))
		letter_queue_push(&again, letter);
	window->waiting = again;
	window->is_wary = true;
	window->resume_ns = now_ns + window->pause_ns;
}

static void retire_settled(struct window *window, uint64_t now_ns)
{
	for_each_flight (flight, window, window->retired) {
		if (is_open_question(flight))
			return;
		if (flight->state == FLIGHT_ABSENT) {
			start_over(window, now_ns);
			return;
		}
		retire(window, flight);
	}
}

/* `flight` is NULL for the errands that wait, which always have a refusal. */
static void sweep_queue(struct window *window, struct flight *flight, enum refusal refusal,
			uint64_t now_ns)
{
	struct letter_queue *queue = flight ? &flight->errands : &window->waiting, kept = { 0 };
	struct errand *errand;

	while ((errand = errand_of(letter_queue_pop(queue)))) {
		uint64_t due_ns = errand->sent_ns + window->wait_ns;

		if (due_ns > now_ns) {
			window->sweep_ns =
				MIN(window->sweep_ns, MAX(due_ns, now_ns + SWEEP_GAP_NS));
			letter_queue_push(&kept, &errand->letter);
		} else if (flight) {
			finish(window, flight, errand, refusal);
		} else {
			window->ops->finish(window, errand, refusal);
		}
	}
	*queue = kept;
}

/* Finishes the errands that are overdue. A success among them can hide no overtaking, since the
 * earlier errands of its session are overdue as well. */
static void sweep(struct window *window, uint64_t now_ns)
{
	uint64_t highest = window->highest_sequence;

	window->sweep_ns = NEVER;
	for_each_flight (flight, window, window->retired)
		sweep_queue(window, flight, verdict_on(flight, &highest), now_ns);
	sweep_queue(window, NULL, REFUSAL_CLUSTER_DOWN, now_ns);
}

void window_abandon(struct window *window)
{
	sweep(window, NEVER);
	retire_settled(window, 0);
}

/* A stream that was made anew knows nothing of the ids or the sequences of the one before. */
static void mind_link(struct window *window, const struct link_state *link)
{
	const struct flight *oldest = flight_with(window, window->retired + 1);
	bool was_interrupted = link->interruptions != window->interruptions;

	window->interruptions = link->interruptions;
	if (!oldest || !(was_interrupted || (link->epoch && link->epoch != oldest->epoch)))
		return;
	for_each_flight (flight, window, window->retired) {
		if (link->epoch && link->epoch != flight->epoch)
			refuse_flight(flight, REFUSAL_CLUSTER_UNSURE);
		doubt(window, flight);
	}
}

/* Returns when the next is due. Until something is in doubt, that is the oldest's time. */
static uint64_t send_fences(struct window *window, uint64_t now_ns)
{
	uint64_t next_ns = NEVER;

	for_each_flight (flight, window, window->retired) {
		if (!is_open_question(flight))
			continue;
		if (flight->due_ns <= now_ns) {
			doubt(window, flight);
			flight->due_ns = now_ns + window->patience_ns / 2;
			window->ops->send_fence(window, flight);
		}
		next_ns = MIN(next_ns, flight->due_ns);
		if (!window->is_recovering)
			break;
	}
	return next_ns;
}

static void send_records(struct window *window, const struct link_state *link)
{
	uint64_t sent = window->opened;

	window_pack(window, link);
	for_each_flight (flight, window, sent)
		window->ops->send_record(window, flight);
}

uint64_t window_turn(struct window *window, const struct link_state *link)
{
	uint64_t now_ns = link->now_ns, next_ns;

	mind_link(window, link);
	if (now_ns >= window->sweep_ns)
		sweep(window, now_ns);
	retire_settled(window, now_ns);
	if (!link->epoch)
		return window_is_idle(window) ? NEVER
					      : MIN(window->sweep_ns, now_ns + window->pause_ns);
	next_ns = send_fences(window, now_ns);
	if (now_ns < window->resume_ns) {
		next_ns = MIN(next_ns, window->resume_ns);
	} else if (!window->is_recovering && window->waiting.first) {
		send_records(window, link);
		next_ns = MIN(next_ns, now_ns + window->patience_ns);
	}
	return MIN(next_ns, window->sweep_ns);
}
