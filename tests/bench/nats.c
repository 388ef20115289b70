/* Fan-out, and publishes that JetStream acknowledges, to compare with a NATS server. */
#include <unistd.h>

#include "tests/bench/stream.h"

#define CRLF "\r\n"
#define SUBSCRIPTION_ID "1"

/* Where acknowledgements go. It is on the tape, so a run can have only one. */
static void write_inbox(struct writer *writer)
{
	writer_text(writer, " _INBOX.");
	writer_decimal(writer, (uint64_t)getpid());
}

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
	if (plan->workload == WORKLOAD_PUBLISH)
		write_inbox(frame);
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

/* With no_responders, a subject that no stream takes is answered at once, by an HMSG. */
static void subscribe_to_inbox(const struct connection *connection UNUSED, struct writer *greeting)
{
	writer_text(greeting,
		    "CONNECT {\"verbose\":false,\"headers\":true,\"no_responders\":true}" CRLF
		    "SUB");
	write_inbox(greeting);
	writer_text(greeting, " " SUBSCRIPTION_ID CRLF "PING" CRLF);
}

/* An answer is a MSG and one line of JSON, which starts with "error" if the publish failed. */
static size_t take_answer(struct connection *connection, struct bytes input)
{
	struct bytes head, answer;

	if (starts_with(input, "HMSG "))
		connection_fail(connection, "no stream takes the subject %s",
				connection->plan->room);
	if (!starts_with(input, "MSG "))
		return take_operation(connection, input);
	head = up_to(input, "\n");
	answer = up_to(bytes_after(input, head.len), "\n");
	if (!answer.len)
		return 0;
	if (starts_with(answer, "{\"stream\":"))
		connection_acknowledged(connection);
	else
		stream_reject(connection, answer);
	return head.len + answer.len;
}

static const struct dialect jetstream = {
	.greet = subscribe_to_inbox,
	.frame_sent = frame_publish,
	.trailer = CRLF,
	.take_other = take_answer,
};

const struct protocol nats_publish = {
	.workload = WORKLOAD_PUBLISH,
	.schemes = { "nats" },
	.dialect = &jetstream,
	STREAM_PROTOCOL,
};
