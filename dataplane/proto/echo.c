#include "proto/echo.h"

#include "core/shard.h"
#include "core/stream.h"

/* Enough unsent bytes to keep a fast reader busy. */
#define STREAM_WINDOW_BYTES (256 * KIB)

#define FIRST_UNPRIVILEGED_PORT 1024
#define USUAL_ECHO_PORT 9001

/* A client that does not read is paused short of its backlog, so it is never closed as slow. */
static size_t echo_input(struct stream *stream, struct bytes input, bool at_end UNUSED)
{
	struct session *session = &stream->session;
	size_t window = MIN(STREAM_WINDOW_BYTES, session->shard->settings->backlog_bytes);
	size_t count = MIN(input.len, window - session->output.unsent);

	session_write(session, bytes_of(input.data, count));
	if (session->output.unsent == window) {
		stream_await_output(stream);
		shard_count(session->shard, echo_pauses, 1);
	}
	return count;
}

const struct codec echo_codec = { .input = echo_input };

/* One forged datagram from another server's port would set the two answering each other. */
static bool may_be_a_server(const struct shard *shard, uint16_t port)
{
	const struct listener *listeners = shard->hub->listeners;

	if (port < FIRST_UNPRIVILEGED_PORT || port == USUAL_ECHO_PORT)
		return true;
	listeners_for_each (i, shard->open_listeners)
		if (listeners[i].kind == LISTENER_UDP && listeners[i].endpoint.port == port)
			return true;
	return false;
}

void echo_receive(struct shard *shard, const struct datagram *datagram)
{
	if (may_be_a_server(shard, datagram->flow.remote.port)) {
		shard_count(shard, drop_echo_loop, 1);
		return;
	}
	datagram_send(shard, &datagram->flow, bytes_of(NULL, 0), datagram->payload);
	shard_count(shard, echo_datagrams, 1);
}
