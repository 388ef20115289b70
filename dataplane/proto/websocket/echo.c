/* WebSocket at /echo. */
#include "core/shard.h"
#include "proto/websocket/handshake.h"
#include "proto/websocket/receive.h"
#include "proto/websocket/websocket.h"

/* Enough unsent bytes to keep a fast reader busy. */
#define WINDOW_BYTES (256 * KIB)

/* A client that does not read is paused short of its backlog, so it is never closed as slow. */
static bool echo(struct stream *stream, struct ws_message message)
{
	struct session *session = &stream->session;

	ws_send(session, message.opcode, message.payload);
	if (session->output.unsent >= MIN(WINDOW_BYTES, session->shard->settings->backlog_bytes)) {
		stream_await_output(stream);
		shard_count(session->shard, echo_pauses, 1);
	}
	return true;
}

static const struct ws_endpoint endpoint = { .codec = { WS_CODEC }, .message = echo };

void ws_serve_echo(struct http_request *request)
{
	ws_handshake(request, &endpoint, NULL);
}
