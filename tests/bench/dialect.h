/* What sets one protocol on a stream apart from the others. stream.c does the rest.
 *
 * Every message of a run arrives as the same heading, a payload and the same trailer, so a dialect
 * never parses one: it reads only what else the server says.
 */
#pragma once

#include "base/writer.h"
#include "tests/bench/protocol.h"

typedef void dialect_framer(const struct plan *plan, struct writer *frame, struct bytes payload);

struct dialect {
	/* The first thing to send. Without it, a connection is ready at once. */
	void (*greet)(const struct connection *connection, struct writer *greeting);
	/* Without it, a message is sent just as it is received. */
	dialect_framer *frame_sent;
	void (*head_received)(const struct plan *plan, struct writer *heading); /* optional */
	const char *trailer;
	/* Consumes one thing that is not a message, and returns its length, or 0 if there is more
	 * of it to come. Not needed where there is no heading. */
	size_t (*take_other)(struct connection *connection, struct bytes input);
};

static inline bool starts_with(struct bytes input, const char *text)
{
	return input.len >= strlen(text) && memcmp(input.data, text, strlen(text)) == 0;
}

/* The start of `input` up to and including `end`, or nothing if that is not there. */
static inline struct bytes up_to(struct bytes input, const char *end)
{
	const uint8_t *found = memmem(input.data, input.len, end, strlen(end));

	return bytes_of(input.data, found ? (size_t)(found - input.data) + strlen(end) : 0);
}
