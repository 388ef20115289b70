/* WebSocket at /rooms/NAME: each message is one room message, as it is. */
#include "base/utf8.h"
#include "core/publish.h"
#include "proto/http/response.h"
#include "proto/websocket/handshake.h"
#include "proto/websocket/receive.h"
#include "proto/websocket/websocket.h"

/* A browser drops the connection on text that is not UTF-8. */
static void frame_by_content(const struct shard *shard UNUSED, struct excerpt excerpt,
			     struct writer *out)
{
	while (excerpt.count) {
		struct bytes message = excerpt_take(&excerpt);

		ws_frame_put(out, utf8_is_valid(message) ? WS_TEXT : WS_BINARY, message);
	}
}

static void frame_as_binary(const struct shard *shard UNUSED, struct excerpt excerpt,
			    struct writer *out)
{
	while (excerpt.count)
		ws_frame_put(out, WS_BINARY, excerpt_take(&excerpt));
}

static enum ws_ending ending_for(enum refusal refusal)
{
	if (refusal == REFUSAL_DENIED || refusal_is_of_rights(refusal))
		return WS_END_DENIED;
	if (refusal == REFUSAL_CLUSTER_TOO_LARGE)
		return WS_END_TOO_LARGE;
	return refusal == REFUSAL_CLUSTER_UNSURE ? WS_END_UNSURE : WS_END_LIMIT;
}

/* A close is the only way to tell a raw member anything. */
static void take_receipt(struct session *session, const struct receipt *receipt)
{
	if (receipt->refusal)
		ws_close(stream_of(session), ending_for(receipt->refusal),
			 refusal_text(receipt->refusal));
}

/* The close has to wait for a last value, which comes even after a gap. */
static void note_gap(struct session *session, const struct admission *admission)
{
	ws_state_of(stream_of(session))->met_gap = admission->gap;
}

static bool publish_to_room(struct stream *stream, struct ws_message message)
{
	struct session *session = &stream->session;
	const struct member *member = list_last(&session->members, struct member, in_session);

	publish(session,
		&(struct publication){ .room = member_room(member), .message = message.payload });
	return true;
}

static const struct format format_by_content = { .messages = frame_by_content };
static const struct format binary_format = { .messages = frame_as_binary };

static const struct ws_endpoint endpoint_by_content = {
	.codec = { WS_CODEC, .format = &format_by_content, .published = take_receipt,
		   .joined = note_gap },
	.message = publish_to_room,
};

static const struct ws_endpoint binary_endpoint = {
	.codec = { WS_CODEC, .format = &binary_format, .published = take_receipt,
		   .joined = note_gap },
	.message = publish_to_room,
};

/* If the query is wrong, answers 400 and returns NULL. */
static const struct ws_endpoint *choose_endpoint(const struct http_request *request)
{
	uint8_t digit = 0;
	struct writer value = writer_over(&digit, sizeof(digit));

	if (!http_query(request, "binary", &value))
		return &endpoint_by_content;
	if (writer_fits(&value) && (digit == '0' || digit == '1'))
		return digit == '1' ? &binary_endpoint : &endpoint_by_content;
	http_fail(request, HTTP_STATUS_BAD_REQUEST, "binary takes 0 or 1");
	return NULL;
}

void ws_serve_room(struct http_request *request)
{
	const struct ws_endpoint *endpoint = choose_endpoint(request);
	struct join_request join;

	if (!endpoint || !http_join_options(request, &join))
		return;
	join.skips_own = true;
	if (ws_handshake(request, endpoint, &join) && ws_state_of(request->stream)->met_gap)
		ws_close(request->stream, WS_END_GAP,
			 "gap: what followed cannot be replayed; connect again with no after");
}
