/* Fan-out over line chat, on TCP and Unix sockets. */
#include "tests/bench/stream.h"

#define PUBLISHER_NAME "bench"

static void join_room(const struct connection *connection, struct writer *greeting)
{
	if (connection->sends)
		writer_text(greeting, "/nick " PUBLISHER_NAME "\n");
	writer_text(greeting, "/join ");
	writer_text(greeting, connection->plan->room);
	writer_text(greeting, "\n");
}

static void frame_line(const struct plan *plan UNUSED, struct writer *frame, struct bytes payload)
{
	writer_put(frame, payload);
	writer_text(frame, "\n");
}

static void head_line(const struct plan *plan, struct writer *heading)
{
	writer_text(heading, "[");
	writer_text(heading, plan->room);
	writer_text(heading, "] " PUBLISHER_NAME ": ");
}

static size_t take_notice(struct connection *connection, struct bytes input)
{
	struct bytes line = up_to(input, "\n");

	if (starts_with(line, "* joined "))
		connection_ready(connection);
	else if (line.len && !starts_with(line, "* "))
		stream_reject(connection, line);
	return line.len;
}

static const struct dialect lines = {
	.greet = join_room,
	.frame_sent = frame_line,
	.head_received = head_line,
	.trailer = "\n",
	.take_other = take_notice,
};

const struct protocol line_chat = {
	.workload = WORKLOAD_FANOUT,
	.schemes = { "tcp", "tls", "unix" },
	.dialect = &lines,
	STREAM_PROTOCOL,
};
