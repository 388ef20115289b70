/* Fan-out over line chat, on TCP and Unix sockets. */
#include <stdio.h>

#include "tests/bench/stream.h"

#define PUBLISHER_NAME "bench"

/* What comes before each payload: the same for every connection of a run. */
static char heading_text[PLAN_ROOM_MAX + sizeof("[] " PUBLISHER_NAME ": ")];
static struct bytes heading;

static bool starts_with(struct bytes line, struct bytes start)
{
	return line.len >= start.len && memcmp(line.data, start.data, start.len) == 0;
}

static void join_room(struct connection *connection)
{
	const char *room = connection->plan->room;
	char request[PLAN_ROOM_MAX + sizeof("/nick " PUBLISHER_NAME "\n/join \n")];

	snprintf(heading_text, sizeof(heading_text), "[%s] " PUBLISHER_NAME ": ", room);
	heading = bytes_of_text(heading_text);
	snprintf(request, sizeof(request), "%s/join %s\n",
		 connection->sends ? "/nick " PUBLISHER_NAME "\n" : "", room);
	if (stream_connect(connection))
		stream_write(connection, bytes_of_text(request));
}

static uint64_t send_lines(struct connection *connection, uint64_t first, uint64_t count)
{
	return stream_send(connection, first, count, bytes_of_text("\n"));
}

static void take_line(struct connection *connection, struct bytes line)
{
	if (connection->receives && starts_with(line, heading))
		connection_received(connection, bytes_after(line, heading.len));
	else if (starts_with(line, bytes_of_text("* joined ")))
		connection_ready(connection);
	else if (!starts_with(line, bytes_of_text("* ")))
		connection_fail(connection, "the server said: %.*s", (int)MIN(line.len, 200),
				line.data);
}

static size_t parse_lines(struct connection *connection, struct bytes input)
{
	const uint8_t *start = input.data, *end = input.data + input.len, *newline;

	for (; (newline = memchr(start, '\n', (size_t)(end - start))); start = newline + 1)
		take_line(connection, bytes_of(start, (size_t)(newline - start)));
	return (size_t)(start - input.data);
}

static void process_lines(struct connection *connection)
{
	stream_process(connection, parse_lines);
}

const struct protocol line_chat = {
	.workload = WORKLOAD_FANOUT,
	.schemes = 1U << URL_TCP | 1U << URL_UNIX,
	.connection_size = sizeof(struct stream_connection),
	.keeps_order = true,
	.open = join_room,
	.close = stream_close,
	.send = send_lines,
	.process = process_lines,
};
