#include "tests/bench/stream_check.h"

static uint32_t expected_place(const struct connection *connection)
{
	return tape_place(connection->tape, connection->source->index, connection->expected);
}

static uint64_t awaited_count(const struct connection *connection)
{
	return connection->receives ? connection->source->ledger.next - connection->expected : 0;
}

/* The usual case: nothing but the messages that are next. Returns how many bytes they fill. */
static size_t take_expected(struct connection *connection, struct bytes input)
{
	const struct tape *tape = connection->tape;
	uint64_t whole = MIN(input.len / tape->received.frame_len, tape->run_max);
	uint64_t count = MIN(whole, awaited_count(connection));
	struct bytes expected = track_run(&tape->received, expected_place(connection), count);

	if (!count || memcmp(input.data, expected.data, expected.len) != 0)
		return 0;
	connection_received_run(connection, connection->expected, count);
	return expected.len;
}

/* A place on the loop stands for the nearest message that is awaited, or else for a past one. */
static bool identify(const struct connection *connection, struct bytes payload, uint64_t *sequence)
{
	uint32_t period = connection->tape->period, place, ahead;

	if (!tape_find(connection->tape, payload, &place))
		return false;
	ahead = (place + period - expected_place(connection)) % period;
	*sequence = connection->expected + ahead;
	if (ahead < awaited_count(connection))
		return true;
	if (*sequence < period)
		return false;
	*sequence -= period;
	return true;
}

/* Takes the message at the start of `input`, and returns its length, or 0 if it is not whole. */
static size_t take_message(struct connection *connection, struct bytes input)
{
	const struct tape *tape = connection->tape;
	struct bytes payload;
	uint64_t sequence;

	if (input.len < tape->received.frame_len)
		return 0;
	payload = bytes_of(input.data + tape->heading_len, tape->payload_len);
	if (starts_with(bytes_after(input, tape->heading_len + payload.len),
			connection->plan->protocol->dialect->trailer) &&
	    identify(connection, payload, &sequence))
		connection_received_run(connection, sequence, 1);
	else
		connection_received_corrupt(connection);
	return tape->received.frame_len;
}

static bool may_be_message(const struct connection *connection, struct bytes input)
{
	const struct tape *tape = connection->tape;

	return connection->receives &&
	       memcmp(input.data, tape->received.frames, MIN(input.len, tape->heading_len)) == 0;
}

struct bytes stream_check(struct connection *connection, struct bytes input)
{
	const struct dialect *dialect = connection->plan->protocol->dialect;
	size_t len;

	input = bytes_after(input, take_expected(connection, input));
	for (; input.len; input = bytes_after(input, len)) {
		len = may_be_message(connection, input) ? take_message(connection, input)
							: dialect->take_other(connection, input);
		if (!len)
			break;
	}
	return input;
}
