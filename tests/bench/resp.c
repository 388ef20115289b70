/* Fan-out and acknowledged publishes over Redis's pub/sub, in RESP2. */
#include "tests/bench/stream.h"

#define CRLF "\r\n"

static void write_length(struct writer *writer, size_t len)
{
	writer_text(writer, "$");
	writer_decimal(writer, len);
	writer_text(writer, CRLF);
}

static void write_string(struct writer *writer, struct bytes string)
{
	write_length(writer, string.len);
	writer_put(writer, string);
	writer_text(writer, CRLF);
}

/* Begins an array of `count` items with a word and the room's name. */
static void write_opening(struct writer *writer, unsigned count, const char *word,
			  const struct plan *plan)
{
	writer_text(writer, "*");
	writer_decimal(writer, count);
	writer_text(writer, CRLF);
	write_string(writer, bytes_of_text(word));
	write_string(writer, bytes_of_text(plan->room));
}

static void subscribe(const struct connection *connection, struct writer *greeting)
{
	if (connection->receives)
		write_opening(greeting, 2, "SUBSCRIBE", connection->plan);
	else
		writer_text(greeting, "*1" CRLF "$4" CRLF "PING" CRLF);
}

static void frame_publish(const struct plan *plan, struct writer *frame, struct bytes payload)
{
	write_opening(frame, 3, "PUBLISH", plan);
	write_string(frame, payload);
}

static void head_message(const struct plan *plan, struct writer *heading)
{
	write_opening(heading, 3, "message", plan);
	write_length(heading, plan->size_bytes);
}

static size_t take_confirmation(struct connection *connection, struct bytes input)
{
	uint8_t buffer[STREAM_FRAMING_MAX];
	struct writer expected = writer_over(buffer, sizeof(buffer));

	write_opening(&expected, 3, "subscribe", connection->plan);
	writer_text(&expected, ":1" CRLF);
	if (memcmp(input.data, buffer, MIN(input.len, expected.len)) != 0)
		stream_reject(connection, input);
	if (input.len < expected.len)
		return 0;
	connection_ready(connection);
	return expected.len;
}

static size_t take_reply(struct connection *connection, struct bytes input)
{
	struct bytes line;

	if (connection->receives)
		return take_confirmation(connection, input);
	line = up_to(input, "\n");
	if (starts_with(line, "+PONG"))
		connection_ready(connection);
	else if (line.len && !starts_with(line, ":"))
		stream_reject(connection, line);
	else if (line.len && connection->plan->workload == WORKLOAD_PUBLISH)
		connection_acknowledged(connection);
	return line.len;
}

static const struct dialect resp = {
	.greet = subscribe,
	.frame_sent = frame_publish,
	.head_received = head_message,
	.trailer = CRLF,
	.take_other = take_reply,
};

const struct protocol resp_fanout = {
	.workload = WORKLOAD_FANOUT,
	.schemes = { "redis" },
	.dialect = &resp,
	STREAM_PROTOCOL,
};

const struct protocol resp_publish = {
	.workload = WORKLOAD_PUBLISH,
	.schemes = { "redis" },
	.dialect = &resp,
	STREAM_PROTOCOL,
};
