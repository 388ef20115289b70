/* A loop of messages, framed in advance as a stream carries them out and as it brings them back.
 *
 * Sending any number of them is then one system call on the tape itself, and checking them is one
 * memcmp. Each sender starts at another place on the loop, whose length is a prime, so that a
 * message from another connection or from a reused buffer is unlikely to be the one expected.
 * With --rooms nothing comes back, and the length is a multiple of their number.
 */
#pragma once

#include "tests/bench/dialect.h"

/* A run of messages is contiguous for at least this long, wherever on the loop it starts. */
#define TAPE_RUN_BYTES (256 * KIB)

struct track {
	uint8_t *frames;
	size_t frame_len;
};

struct tape {
	struct track sent, received;
	size_t heading_len, payload_len; /* of a received frame */
	uint32_t period; /* messages on the loop */
	uint32_t run_max; /* the most messages in one run */
	uint32_t mark; /* sets this process's messages apart from another's */
};

/* Returns 0 or -ENOMEM. Destroy it either way. */
int tape_record(struct tape *tape, const struct plan *plan);
void tape_destroy(struct tape *tape);

/* The place on the loop of a sender's message. */
uint32_t tape_place(const struct tape *tape, uint32_t sender, uint64_t sequence);
/* Whether a payload is on the tape, and at which place. */
bool tape_find(const struct tape *tape, struct bytes payload, uint32_t *place);

/* `count` is at most run_max. */
static inline struct bytes track_run(const struct track *track, uint32_t place, uint64_t count)
{
	return bytes_of(track->frames + place * track->frame_len, count * track->frame_len);
}
