#include "tests/bench/stream.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "client/command/dial.h"
#include "tests/bench/payload.h"

/* The most for one system call, unless a single message is larger. */
#define BATCH_BYTES (256 * KIB)
/* The most that a protocol may put around a payload. */
#define FRAMING_MAX (4 * KIB)

/* All connections share this, so that it stays in the cache. */
static uint8_t scratch[BATCH_BYTES + PAYLOAD_MAX + FRAMING_MAX];

bool stream_connect(struct connection *connection)
{
	struct stream_connection *stream = stream_of(connection);
	struct error error;

	stream->fd = dial(&connection->plan->url, connection->plan->timeout_ns, &error);
	if (stream->fd < 0) {
		connection_fail(connection, "%s", error.text);
		return false;
	}
	connection_watch(connection, stream->fd, EPOLLIN);
	return true;
}

void stream_close(struct connection *connection)
{
	struct stream_connection *stream = stream_of(connection);

	if (stream->fd >= 0)
		close(stream->fd);
	free(stream->unparsed);
	free(stream->unsent);
}

/* Copies `bytes` into one of the connection's own buffers, and returns how many that now holds. */
static size_t keep(struct connection *connection, uint8_t **buffer, size_t capacity,
		   struct bytes bytes)
{
	if (!bytes.len)
		return 0;
	if (!*buffer)
		*buffer = malloc(capacity);
	if (!*buffer || bytes.len > capacity) {
		connection_fail(connection,
				*buffer ? "the server sent an endless line" : "out of memory");
		return 0;
	}
	bytes_copy(*buffer, bytes);
	return bytes.len;
}

static size_t send_some(struct stream_connection *stream, struct bytes bytes)
{
	ssize_t sent = send(stream->fd, bytes.data, bytes.len, MSG_DONTWAIT | MSG_NOSIGNAL);

	if (sent < 0 && errno != EAGAIN)
		connection_fail(&stream->connection, "cannot send: %s", strerror(errno));
	return (size_t)MAX(sent, 0);
}

void stream_write(struct connection *connection, struct bytes bytes)
{
	struct stream_connection *stream = stream_of(connection);
	size_t capacity = BATCH_BYTES + connection->plan->size_bytes + FRAMING_MAX;

	bytes = bytes_after(bytes, send_some(stream, bytes));
	stream->unsent_at = 0;
	stream->unsent_len = keep(connection, &stream->unsent, capacity, bytes);
	if (stream->unsent_len)
		connection_watch(connection, stream->fd, EPOLLIN | EPOLLOUT);
}

uint64_t stream_send(struct connection *connection, uint64_t first, uint64_t count,
		     struct bytes terminator)
{
	uint64_t taken = 0;

	while (taken < count && !stream_of(connection)->unsent_len) {
		uint8_t *end = scratch;

		for (; taken < count && end < scratch + BATCH_BYTES; taken++) {
			connection_fill(connection, first + taken, end);
			end = bytes_copy(end + connection->plan->size_bytes, terminator);
		}
		stream_write(connection, bytes_of(scratch, (size_t)(end - scratch)));
	}
	return taken;
}

static void send_unsent(struct stream_connection *stream)
{
	size_t sent =
		send_some(stream, bytes_of(stream->unsent + stream->unsent_at, stream->unsent_len));

	stream->unsent_at += sent;
	stream->unsent_len -= sent;
	if (!stream->unsent_len)
		connection_watch(&stream->connection, stream->fd, EPOLLIN);
}

void stream_process(struct connection *connection, stream_parser *parse)
{
	struct stream_connection *stream = stream_of(connection);
	uint8_t *free_space = bytes_copy(scratch, bytes_of(stream->unparsed, stream->unparsed_len));
	ssize_t len = recv(stream->fd, free_space, BATCH_BYTES, MSG_DONTWAIT);

	if (len > 0) {
		struct bytes input = bytes_of(scratch, stream->unparsed_len + (size_t)len);

		connection_note_arrival(connection);
		input = bytes_after(input, parse(connection, input));
		stream->unparsed_len = keep(connection, &stream->unparsed,
					    connection->plan->size_bytes + FRAMING_MAX, input);
	} else if (len == 0 || errno != EAGAIN) {
		connection_fail(connection, "%s", len ? strerror(errno) : "closed by the server");
	}
	if (stream->unsent_len)
		send_unsent(stream);
}
