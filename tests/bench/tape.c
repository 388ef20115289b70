#include "tests/bench/tape.h"

#include <assert.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/bench/payload.h"

/* The loop fits the cache, unless it would then be so short that places often coincide. */
#define LOOP_BYTES (256 * KIB)
#define PERIOD_WANTED 251
#define LOOP_BYTES_MAX (32 * MIB)
#define PERIOD_MIN 3

static bool is_prime(uint32_t number)
{
	for (uint32_t divisor = 2; divisor * divisor <= number; divisor++) {
		if (number % divisor == 0)
			return false;
	}
	return true;
}

static uint32_t period_for(size_t size)
{
	uint64_t wanted = MAX(LOOP_BYTES / size, PERIOD_WANTED);
	uint32_t period = (uint32_t)MAX(MIN(wanted, LOOP_BYTES_MAX / size), PERIOD_MIN);

	while (!is_prime(period))
		period--;
	return period;
}

static void frame_received(const struct plan *plan, struct writer *frame, struct bytes payload)
{
	const struct dialect *dialect = plan->protocol->dialect;

	if (dialect->head_received)
		dialect->head_received(plan, frame);
	writer_put(frame, payload);
	writer_text(frame, dialect->trailer);
}

/* With --rooms, a message's plan names the room whose turn it is. All such names are as long. */
static struct plan plan_at(const struct plan *plan, uint32_t place)
{
	struct plan own = *plan;

	if (plan->rooms)
		snprintf(own.room, sizeof(own.room), "%.*s.%05u", PLAN_ROOM_MAX, plan->room,
			 (unsigned)(place % plan->rooms % PLAN_ROOMS_MAX));
	return own;
}

static size_t measure(const struct plan *plan, dialect_framer *frame, const uint8_t *payload)
{
	uint8_t unused;
	struct writer nowhere = writer_over(&unused, 0);
	struct plan first = plan_at(plan, 0);

	frame(&first, &nowhere, bytes_of(payload, plan->size_bytes));
	assert(nowhere.len >= PAYLOAD_MIN);
	return nowhere.len;
}

static int record_track(const struct tape *tape, struct track *track, const struct plan *plan,
			dialect_framer *frame, uint8_t *payload)
{
	uint32_t count = tape->period + tape->run_max - 1;
	struct writer frames;

	track->frames = malloc(count * track->frame_len);
	if (!track->frames)
		return -ENOMEM;
	frames = writer_over(track->frames, count * track->frame_len);
	for (uint32_t i = 0; i < count; i++) {
		struct plan own = plan_at(plan, i);

		payload_fill(payload, tape->payload_len,
			     (struct stamp){ tape->mark, i % tape->period });
		frame(&own, &frames, bytes_of(payload, tape->payload_len));
	}
	return 0;
}

int tape_record(struct tape *tape, const struct plan *plan)
{
	static uint8_t payload[PAYLOAD_MAX];
	const struct dialect *dialect = plan->protocol->dialect;
	dialect_framer *frame_sent = dialect->frame_sent;
	size_t frame_len = measure(plan, frame_received, payload);
	int failure;

	*tape = (struct tape){
		.received.frame_len = frame_len,
		.heading_len = frame_len - plan->size_bytes - strlen(dialect->trailer),
		.payload_len = plan->size_bytes,
		.period = (uint32_t)roundup(period_for(frame_len), MAX(plan->rooms, 1)),
		.run_max = (uint32_t)howmany(TAPE_RUN_BYTES, frame_len) + 1,
		.mark = (uint32_t)getpid(),
	};
	failure = record_track(tape, &tape->received, plan, frame_received, payload);
	tape->sent = tape->received;
	if (failure || !frame_sent)
		return failure;
	tape->sent.frame_len = measure(plan, frame_sent, payload);
	return record_track(tape, &tape->sent, plan, frame_sent, payload);
}

void tape_destroy(struct tape *tape)
{
	if (tape->sent.frames != tape->received.frames)
		free(tape->sent.frames);
	free(tape->received.frames);
}

uint32_t tape_place(const struct tape *tape, uint32_t sender, uint64_t sequence)
{
	/* The golden ratio keeps any number of senders far apart. */
	uint64_t spacing = tape->period * UINT64_C(618) / 1000;

	return (uint32_t)((sender * spacing + sequence) % tape->period);
}

bool tape_find(const struct tape *tape, struct bytes payload, uint32_t *place)
{
	struct stamp stamp;

	if (!payload_check(payload, tape->payload_len, &stamp))
		return false;
	*place = stamp.sequence;
	return stamp.sender == tape->mark && stamp.sequence < tape->period;
}
