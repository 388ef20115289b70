#include "tests/bench/stream.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "client/command/dial.h"
#include "tests/bench/payload.h"
#include "tests/bench/secure.h"
#include "tests/bench/stream_check.h"

#define QUOTE_MAX 200

/* All connections share this, so that it stays in the cache. */
static uint8_t scratch[TAPE_RUN_BYTES + PAYLOAD_MAX + STREAM_FRAMING_MAX];

bool stream_connect(struct connection *connection)
{
	const struct plan *plan = connection->plan;
	struct stream_connection *stream = stream_of(connection);
	bool goes_elsewhere = connection->sends && plan->publisher_text;
	struct error error;

	stream->fd =
		dial(goes_elsewhere ? &plan->publisher_url : &plan->url, plan->timeout_ns, &error);
	if (stream->fd >= 0 &&
	    (!plan->tls || (stream->ssl = secure_connect(plan, stream->fd, &error))))
		return true;
	if (goes_elsewhere)
		connection_fail(connection, "--publisher %s: %s", plan->publisher_text, error.text);
	else
		connection_fail(connection, "%s", error.text);
	return false;
}

void stream_open(struct connection *connection)
{
	const struct plan *plan = connection->plan;
	struct stream_connection *stream = stream_of(connection);
	struct writer greeting = writer_over(scratch, STREAM_FRAMING_MAX);

	if (!stream_connect(connection))
		return;
	connection_watch(connection, stream->fd, EPOLLIN);
	if (!plan->protocol->dialect->greet) {
		connection_ready(connection);
		return;
	}
	plan->protocol->dialect->greet(connection, &greeting);
	stream_send_aside(connection, writer_bytes(&greeting));
}

void stream_close(struct connection *connection)
{
	struct stream_connection *stream = stream_of(connection);

	SSL_free(stream->ssl);
	if (stream->fd >= 0)
		close(stream->fd);
	free(stream->unparsed);
	free(stream->asides);
}

void stream_reject(struct connection *connection, struct bytes said)
{
	int len = 0;

	while (len < (int)MIN(said.len, QUOTE_MAX) && said.data[len] != '\r' &&
	       said.data[len] != '\n')
		len++;
	connection_fail(connection, "the server said: %.*s", len, said.data);
}

/* Appends `bytes` to one of the connection's own buffers. */
static void keep(struct connection *connection, uint8_t **buffer, size_t *len, size_t capacity,
		 struct bytes bytes)
{
	if (!bytes.len)
		return;
	if (!*buffer)
		*buffer = malloc(capacity);
	if (!*buffer)
		connection_fail(connection, "out of memory");
	else if (bytes.len > capacity - *len)
		connection_fail(connection, "the server sent too much that is not a message");
	else
		*len = (size_t)(bytes_copy(*buffer + *len, bytes) - *buffer);
}

/* Returns what the socket would not take. */
static struct bytes send_some(struct stream_connection *stream, struct bytes bytes)
{
	ssize_t sent = 0;

	if (bytes.len && stream->ssl)
		sent = secure_send(stream->ssl, bytes);
	else if (bytes.len)
		sent = send(stream->fd, bytes.data, bytes.len, MSG_DONTWAIT | MSG_NOSIGNAL);
	if (sent < 0 && errno != EAGAIN)
		connection_fail(&stream->connection, "cannot send: %s", strerror(errno));
	return bytes_after(bytes, (size_t)MAX(sent, 0));
}

/* Asides wait for the messages that are under way, and further messages for the asides. */
static void flush(struct stream_connection *stream)
{
	bool was_blocked = stream->is_blocked;

	stream->unsent = send_some(stream, stream->unsent);
	if (!stream->unsent.len && stream->asides_len) {
		struct bytes rest = send_some(stream, bytes_of(stream->asides, stream->asides_len));

		memmove(stream->asides, rest.data, rest.len);
		stream->asides_len = rest.len;
	}
	stream->is_blocked = stream->unsent.len || stream->asides_len;
	if (stream->is_blocked != was_blocked)
		connection_watch(&stream->connection, stream->fd,
				 was_blocked ? EPOLLIN : EPOLLIN | EPOLLOUT);
}

void stream_send_aside(struct connection *connection, struct bytes aside)
{
	struct stream_connection *stream = stream_of(connection);

	keep(connection, &stream->asides, &stream->asides_len, STREAM_FRAMING_MAX, aside);
	flush(stream);
}

uint64_t stream_send(struct connection *connection, uint64_t first, uint64_t count)
{
	struct stream_connection *stream = stream_of(connection);
	const struct tape *tape = connection->tape;
	uint64_t taken = 0;

	while (taken < count && !stream->is_blocked) {
		uint32_t place = tape_place(tape, connection->index, first + taken);
		uint64_t run = MIN(count - taken, tape->run_max);

		stream->unsent = track_run(&tape->sent, place, run);
		flush(stream);
		taken += run;
	}
	return taken;
}

/* `input` begins with what was unparsed. */
static void check_input(struct stream_connection *stream, struct bytes input)
{
	struct connection *connection = &stream->connection;

	stream->unparsed_len = 0;
	keep(connection, &stream->unparsed, &stream->unparsed_len,
	     connection->plan->size_bytes + STREAM_FRAMING_MAX, stream_check(connection, input));
}

void stream_take(struct connection *connection, struct bytes input)
{
	struct stream_connection *stream = stream_of(connection);

	if (stream->unparsed_len) {
		bytes_copy(bytes_copy(scratch, bytes_of(stream->unparsed, stream->unparsed_len)),
			   input);
		input = bytes_of(scratch, stream->unparsed_len + input.len);
	}
	check_input(stream, input);
}

/* Returns whether anything came. */
static bool receive(struct stream_connection *stream)
{
	struct connection *connection = &stream->connection;
	uint8_t *free_space = bytes_copy(scratch, bytes_of(stream->unparsed, stream->unparsed_len));
	ssize_t len = stream->ssl ? secure_receive(stream->ssl, free_space, TAPE_RUN_BYTES)
				  : recv(stream->fd, free_space, TAPE_RUN_BYTES, MSG_DONTWAIT);

	if (len > 0) {
		connection_note_arrival(connection);
		check_input(stream, bytes_of(scratch, stream->unparsed_len + (size_t)len));
	} else if (len == 0 || errno != EAGAIN) {
		connection_fail(connection, "%s", len ? strerror(errno) : "closed by the server");
	}
	return len > 0;
}

/* epoll knows nothing of what OpenSSL has read ahead. */
void stream_process(struct connection *connection)
{
	struct stream_connection *stream = stream_of(connection);

	while (receive(stream) && stream->ssl && SSL_has_pending(stream->ssl))
		continue;
	if (stream->is_blocked)
		flush(stream);
}
