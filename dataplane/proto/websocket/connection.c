#include "proto/websocket/connection.h"

#include "base/cursor.h"
#include "base/utf8.h"
#include "core/shard.h"

/* Frames up to this size are built on the stack. The shard's scratch would not do, since writing
 * them first gives any receipt that is due, which is written too. */
#define SHORT_FRAMES_BYTES (2 * KIB)

#define STATUS_BYTES sizeof(uint16_t)
#define REASON_MAX (WS_CONTROL_PAYLOAD_MAX - STATUS_BYTES)

static const struct {
	const char *code;
	enum close_reason counted_as;
	uint16_t status;
	bool may_retry;
} endings[] = {
	[WS_END_SHUTDOWN] = { "shutdown", CLOSE_SHUTDOWN, 1001, true },
	[WS_END_TIMEOUT] = { "timeout", CLOSE_IDLE, 1001, true },
	[WS_END_PROTOCOL] = { "protocol", CLOSE_PROTOCOL, 1002, false },
	[WS_END_NOT_TEXT] = { "not_text", CLOSE_PROTOCOL, 1003, false },
	[WS_END_BAD_UTF8] = { "bad_utf8", CLOSE_PROTOCOL, 1007, false },
	[WS_END_TOO_LARGE] = { "too_large", CLOSE_PROTOCOL, 1009, false },
	[WS_END_SLOW] = { "slow", CLOSE_SLOW, 1013, true },
	[WS_END_EXPIRED] = { "expired", CLOSE_TOKEN_EXPIRED, 4001, true },
	[WS_END_BANNED] = { "banned", CLOSE_BANNED, 1008, false },
	[WS_END_KICKED] = { "kicked", CLOSE_KICKED, 1008, false },
	[WS_END_MISSED] = { "gap", CLOSE_GAP, 4000, true },
	/* The core has counted these as a refusal or a gap. */
	[WS_END_DENIED] = { "denied", CLOSE_REQUESTED, 1008, false },
	[WS_END_LIMIT] = { "limit", CLOSE_REQUESTED, 1013, true },
	[WS_END_GAP] = { "gap", CLOSE_REQUESTED, 4000, false },
	[WS_END_UNSURE] = { "unsure", CLOSE_REQUESTED, 4002, true },
};

void ws_write(struct session *session, void (*put)(struct writer *out, const void *context),
	      const void *context)
{
	uint8_t buffer[SHORT_FRAMES_BYTES];
	struct writer out = writer_over(buffer, sizeof(buffer));
	struct block *block;

	put(&out, context);
	if (writer_fits(&out)) {
		session_write(session, writer_bytes(&out));
		return;
	}
	block = block_new(session->shard, out.len);
	if (!block) {
		session_close(session, CLOSE_MEMORY);
		return;
	}
	out = writer_over(block->data, out.len);
	put(&out, context);
	block->len = (uint32_t)out.len;
	publish_settle(session);
	session_share(session, block);
	block_release(session->shard, block);
}

static void put_message(struct writer *out, const void *context)
{
	const struct ws_message *message = context;

	ws_frame_put(out, message->opcode, message->payload);
}

void ws_send(struct session *session, enum ws_opcode opcode, struct bytes payload)
{
	ws_write(session, put_message, &(struct ws_message){ opcode, payload });
}

static void write_ending(struct stream *stream, enum ws_ending ending, const char *reason)
{
	const struct ws_endpoint *endpoint = ws_endpoint_of(stream);
	uint8_t buffer[SHORT_FRAMES_BYTES];
	struct writer out = writer_over(buffer, sizeof(buffer));
	size_t begun;

	if (endpoint->put_farewell)
		endpoint->put_farewell(&out, &(struct ws_farewell){ endings[ending].code, reason,
								    endings[ending].may_retry });
	begun = ws_frame_begin(&out);
	writer_be16(&out, endings[ending].status);
	writer_put(&out, bytes_of(reason, strnlen(reason, REASON_MAX)));
	ws_frame_end(&out, WS_CLOSE, begun);
	session_write_farewell(&stream->session, writer_bytes(&out));
}

static enum ws_ending ending_for(enum close_reason reason)
{
	switch (reason) {
	case CLOSE_IDLE:
	case CLOSE_STALLED:
	case CLOSE_NO_TOKEN:
		return WS_END_TIMEOUT;
	case CLOSE_SLOW:
		return WS_END_SLOW;
	case CLOSE_MEMORY:
		return WS_END_LIMIT;
	case CLOSE_PROTOCOL:
		return WS_END_PROTOCOL;
	case CLOSE_TOKEN_EXPIRED:
	case CLOSE_KEY_WITHDRAWN:
		return WS_END_EXPIRED;
	case CLOSE_RIGHTS_LOST:
		return WS_END_DENIED;
	case CLOSE_GAP:
		return WS_END_MISSED;
	case CLOSE_BANNED:
		return WS_END_BANNED;
	case CLOSE_KICKED:
		return WS_END_KICKED;
	default:
		return WS_END_SHUTDOWN;
	}
}

/* A client that hangs up with no close frame gets none. */
void ws_say_farewell(struct session *session, enum close_reason reason)
{
	struct stream *stream = stream_of(session);

	if (reason != CLOSE_REQUESTED && !ws_state_of(stream)->has_own_farewell)
		write_ending(stream, ending_for(reason), close_reason_text(reason));
}

/* Returns whether this is what closed it, and so whether the close frame is the caller's to write.
 * A publish that is still a draft may be refused, and that comes first. */
static bool close_without_farewell(struct stream *stream, enum close_reason reason)
{
	publish_settle(&stream->session);
	if (stream->session.state != SESSION_OPEN)
		return false;
	ws_state_of(stream)->has_own_farewell = true;
	session_close_now(&stream->session, reason);
	return true;
}

void ws_close(struct stream *stream, enum ws_ending ending, const char *reason)
{
	if (close_without_farewell(stream, endings[ending].counted_as))
		write_ending(stream, ending, reason);
}

bool ws_fail(struct stream *stream, enum ws_ending ending, const char *reason)
{
	if (!dossier_await_receipts(&stream->session))
		return false;
	ws_close(stream, ending, reason);
	return true;
}

/* Those that IANA has assigned for use on the wire, and those left to libraries and programs. */
static bool is_valid_status(uint16_t status)
{
	return (status >= 1000 && status <= 1003) || (status >= 1007 && status <= 1014) ||
	       (status >= 3000 && status <= 4999);
}

static void confirm_close(struct stream *stream, struct bytes status)
{
	uint8_t buffer[WS_SERVER_HEADER_MAX + STATUS_BYTES];
	struct writer out = writer_over(buffer, sizeof(buffer));

	ws_frame_put(&out, WS_CLOSE, status);
	if (close_without_farewell(stream, CLOSE_REQUESTED))
		session_write_farewell(&stream->session, writer_bytes(&out));
}

void ws_answer_close(struct stream *stream, struct bytes payload)
{
	struct cursor in = cursor_over(payload);

	if (payload.len && !is_valid_status(cursor_be16(&in)))
		ws_close(stream, WS_END_PROTOCOL, "the close frame's status code is not valid");
	else if (!utf8_is_valid(in.rest))
		ws_close(stream, WS_END_BAD_UTF8, "the close frame's reason is not UTF-8");
	else
		confirm_close(stream, bytes_of(payload.data, MIN(payload.len, STATUS_BYTES)));
}

static void put_ping(struct writer *out, const void *context)
{
	const struct ws_endpoint *endpoint = context;

	if (endpoint->put_heartbeat)
		endpoint->put_heartbeat(out);
	ws_frame_put(out, WS_PING, bytes_of(NULL, 0));
}

void ws_heartbeat(struct stream *stream)
{
	struct ws_state *state = ws_state_of(stream);
	/* While its input is paused, the pong may have come and be unread. */
	bool is_heard = !list_is_linked(&stream->session.in_waiting);

	if (state->awaits_pong && is_heard) {
		ws_close(stream, WS_END_TIMEOUT, "a ping went unanswered (http.heartbeat)");
		return;
	}
	state->awaits_pong = true;
	shard_count(stream->session.shard, websocket_pings, 1);
	ws_write(&stream->session, put_ping, ws_endpoint_of(stream));
}
