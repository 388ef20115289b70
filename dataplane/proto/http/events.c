#include "proto/http/events.h"

#include "base/ascii.h"
#include "base/base64.h"
#include "base/json.h"
#include "base/utf8.h"
#include "core/shard.h"
#include "proto/http/response.h"

#define EVENT_STREAM "text/event-stream"
#define NOTICE_MAX 256

static void put_id(struct writer *out, struct position position)
{
	writer_text(out, "id: ");
	writer_text(out, position_text(position).text);
	writer_u8(out, '\n');
}

/* A reader would replace what is not UTF-8, and turn a carriage return into a newline. */
static bool survives_as_text(struct bytes message)
{
	return (message.len == 0 || !memchr(message.data, '\r', message.len)) &&
	       utf8_is_valid(message);
}

/* Each line is a field of its own, so no message can forge an event. */
static void put_lines(struct writer *out, struct bytes text)
{
	size_t left;
	struct bytes line;

	do {
		left = text.len;
		line = ascii_split(&text, '\n');
		writer_text(out, "data: ");
		writer_put(out, line);
		writer_u8(out, '\n');
	} while (line.len < left);
}

static void frame_messages(const struct shard *shard UNUSED, struct excerpt excerpt,
			   struct writer *out)
{
	while (excerpt.count) {
		struct bytes message;

		put_id(out, excerpt.position);
		message = excerpt_take(&excerpt);
		if (survives_as_text(message)) {
			put_lines(out, message);
		} else {
			writer_text(out, "event: base64\ndata: ");
			base64_put(out, message);
			writer_u8(out, '\n');
		}
		writer_u8(out, '\n');
	}
}

/* An id with no data makes no event. It lets a client that is cut off before its first message
 * resume from where it joined. */
static void on_joined(struct session *session, const struct admission *admission)
{
	uint8_t buffer[NOTICE_MAX];
	struct writer out = writer_over(buffer, sizeof(buffer));

	put_id(&out, admission->position);
	if (admission->gap) {
		writer_text(&out, "event: gap\ndata: {\"position\":\"");
		writer_text(&out, position_text(admission->position).text);
		writer_text(&out, "\"}\n");
	}
	writer_u8(&out, '\n');
	session_write(session, writer_bytes(&out));
	shard_count(session->shard, http_event_streams, 1);
}

static void send_heartbeat(struct stream *stream)
{
	if (!stream_has_output(stream))
		session_write(&stream->session, bytes_of_text(": heartbeat\n\n"));
}

static void say_farewell(struct session *session, enum close_reason reason)
{
	uint8_t buffer[NOTICE_MAX];
	struct writer out = writer_over(buffer, sizeof(buffer));

	if (reason == CLOSE_REQUESTED)
		return;
	writer_text(&out, "event: close\ndata: {\"reason\":");
	json_put_string(&out, bytes_of_text(close_reason_text(reason)));
	writer_text(&out, ",\"retry\":");
	json_put_bool(&out, reason != CLOSE_BANNED && reason != CLOSE_KICKED);
	writer_text(&out, "}\n\n");
	session_write_farewell(session, writer_bytes(&out));
}

static size_t ignore_input(struct stream *stream UNUSED, struct bytes input, bool at_end UNUSED)
{
	return input.len;
}

static const struct codec events_codec = {
	.format = &(const struct format){ .messages = frame_messages },
	.input = ignore_input,
	.heartbeat = send_heartbeat,
	.joined = on_joined,
	.farewell = say_farewell,
};

static bool accepts_events(const struct http_request *request)
{
	return !http_header(request, "Accept").data ||
	       http_header_lists(request, "Accept", EVENT_STREAM) ||
	       http_header_lists(request, "Accept", "text/*") ||
	       http_header_lists(request, "Accept", "*/*");
}

/* The body runs to the end of the connection, so one framing serves both versions of HTTP. */
void http_stream_events(struct http_request *request)
{
	struct http_response response;
	struct join_request join;

	if (!accepts_events(request)) {
		http_fail(request, HTTP_STATUS_NOT_ACCEPTABLE,
			  "a room is " EVENT_STREAM " or a WebSocket; its /messages are JSON");
		return;
	}
	if (!http_join_options(request, &join))
		return;
	request->manner.keeps_alive = false;
	http_response_start(&response, request, HTTP_STATUS_OK);
	http_response_guard(&response);
	http_response_header(&response, "Content-Type", EVENT_STREAM);
	http_response_header(&response, "X-Accel-Buffering", "no"); /* for nginx */
	if (request->manner.is_head)
		http_response_send_head(&response, NULL, 0);
	else
		http_response_hand_over(&response, &events_codec, &join);
}
