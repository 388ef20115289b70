/* Echo on TCP and Unix sockets. */
#include "tests/bench/stream.h"

static void open_echo(struct connection *connection)
{
	if (stream_connect(connection))
		connection_ready(connection);
}

static uint64_t send_echoes(struct connection *connection, uint64_t first, uint64_t count)
{
	return stream_send(connection, first, count, bytes_of(NULL, 0));
}

static size_t parse_echoes(struct connection *connection, struct bytes input)
{
	size_t size = connection->plan->size_bytes, at = 0;

	for (; input.len - at >= size; at += size)
		connection_received(connection, bytes_of(input.data + at, size));
	return at;
}

static void process_echoes(struct connection *connection)
{
	stream_process(connection, parse_echoes);
}

const struct protocol stream_echo = {
	.workload = WORKLOAD_ECHO,
	.schemes = 1U << URL_TCP | 1U << URL_UNIX,
	.connection_size = sizeof(struct stream_connection),
	.keeps_order = true,
	.open = open_echo,
	.close = stream_close,
	.send = send_echoes,
	.process = process_echoes,
};
