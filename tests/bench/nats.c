/* Fan-out over the client protocol of NATS, to compare with that server. */
#include "tests/bench/stream.h"

#define CRLF "\r\n"
#define SUBSCRIPTION_ID "1"

/* Nothing confirms a SUB, but the answer to a PING comes after it has taken effect. */
static void subscribe(const struct connection *connection, struct writer *greeting)
{
	writer_text(greeting, "CONNECT {\"verbose\":false,\"pedantic\":false}" CRLF);
	if (connection->receives) {
		writer_text(greeting, "SUB ");
		writer_text(greeting, connection->plan->room);
		writer_text(greeting, " " SUBSCRIPTION_ID CRLF);
	}
	writer_text(greeting, "PING" CRLF);
}

static void frame_publish(const struct plan *plan, struct writer *frame, struct bytes payload)
{
	writer_text(frame, "PUB ");
	writer_text(frame, plan->room);
	writer_text(frame, " ");
	writer_decimal(frame, payload.len);
	writer_text(frame, CRLF);
	writer_put(frame, payload);
	writer_text(frame, CRLF);
}

static void head_message(const struct plan *plan, struct writer *heading)
{
	writer_text(heading, "MSG ");
	writer_text(heading, plan->room);
	writer_text(heading, " " SUBSCRIPTION_ID " ");
	writer_decimal(heading, plan->size_bytes);
	writer_text(heading, CRLF);
}

static size_t take_operation(struct connection *connection, struct bytes input)
{
	struct bytes line = up_to(input, "\n");

	if (starts_with(line, "PONG"))
		connection_ready(connection);
	else if (starts_with(line, "PING"))
		stream_send_aside(connection, bytes_of_text("PONG" CRLF));
	else if (line.len && !starts_with(line, "INFO "))
		stream_reject(connection, line);
	return line.len;
}

static const struct dialect nats = {
	.greet = subscribe,
	.frame_sent = frame_publish,
	.head_received = head_message,
	.trailer = CRLF,
	.take_other = take_operation,
};

const struct protocol nats_fanout = {
	.workload = WORKLOAD_FANOUT,
	.schemes = { "nats" },
	.dialect = &nats,
	STREAM_PROTOCOL,
};
