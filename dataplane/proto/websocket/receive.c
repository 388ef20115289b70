#include "proto/websocket/receive.h"

#include "base/utf8.h"
#include "core/shard.h"

/* A message up to this size that arrives in one piece is unmasked on the stack. */
#define SHORT_MESSAGE_BYTES (16 * KIB)

/* A message that is not whole yet, as the stream's `codec_memory`.
 *
 * A frame is consumed only once all of it has come, which is how the stream times it. Its bytes
 * are taken in here as they arrive all the same, so that bad text fails at once. */
struct assembly {
	size_t len;
	size_t frame_start; /* how much of it came in earlier frames */
	struct ws_mask mask; /* for the next byte of this frame */
	enum ws_opcode opcode;
	bool has_fragment; /* a whole frame came before this one, if only an empty one */
	uint8_t data[];
};

/* These steps return false if the session is paused, and the frame must be offered again. */
static bool refuse_text(struct stream *stream)
{
	return ws_fail(stream, WS_END_BAD_UTF8, "a text message is not UTF-8");
}

/* The answer to a close follows all earlier receipts and messages. A pong waits for neither. */
static bool may_answer_close(struct session *session)
{
	return dossier_await_receipts(session) &&
	       (!session->member_count || shard_can_catch_up(session));
}

static bool take_control(struct stream *stream, const struct ws_header *header, struct bytes masked)
{
	uint8_t buffer[WS_CONTROL_PAYLOAD_MAX];
	struct bytes payload = { .data = buffer, .len = masked.len };

	if (header->opcode == WS_CLOSE && !may_answer_close(&stream->session))
		return false;
	ws_unmask(buffer, masked, header->mask);
	if (header->opcode == WS_PING)
		ws_send(&stream->session, WS_PONG, payload);
	else if (header->opcode == WS_CLOSE)
		ws_answer_close(stream, payload);
	return true;
}

static bool take_short_message(struct stream *stream, const struct ws_header *header,
			       struct bytes masked)
{
	uint8_t buffer[SHORT_MESSAGE_BYTES];
	struct ws_message message = { header->opcode, { .data = buffer, .len = masked.len } };

	ws_unmask(buffer, masked, header->mask);
	if (message.opcode != WS_TEXT || utf8_is_valid(message.payload))
		return ws_endpoint_of(stream)->message(stream, message);
	return refuse_text(stream);
}

static void replace_assembly(struct stream *stream, struct assembly *assembly)
{
	session_free(&stream->session, stream->codec_memory);
	stream->codec_memory = assembly;
}

/* Makes room for what has arrived, never for what was only declared. It at least doubles, so that
 * a message in many pieces is moved only a few times. NULL when out of memory. */
static struct assembly *make_room(struct stream *stream, size_t extra)
{
	struct assembly *old = stream->codec_memory, *grown;
	size_t size = old ? heap_size_of(old) : 0, used = sizeof(*old) + (old ? old->len : 0);

	if (used + extra <= size)
		return old;
	grown = session_alloc(&stream->session, MAX(used + extra, 2 * size));
	if (!grown)
		return NULL;
	if (old)
		memcpy(grown, old, used);
	else
		*grown = (struct assembly){ 0 };
	replace_assembly(stream, grown);
	session_mark_dirty(&stream->session); /* which has limits.memory look at it */
	return grown;
}

static bool end_frame(struct stream *stream, struct assembly *assembly, bool is_final)
{
	struct ws_message message = { assembly->opcode, bytes_of(assembly->data, assembly->len) };

	if (!is_final) {
		assembly->frame_start = assembly->len;
		assembly->has_fragment = true;
		return true;
	}
	if (message.opcode == WS_TEXT && !utf8_ends_whole(message.payload))
		return refuse_text(stream);
	if (!ws_endpoint_of(stream)->message(stream, message))
		return false;
	replace_assembly(stream, NULL);
	return true;
}

/* `masked` is all that has come of the frame's payload, of which some may have been taken before.
 */
static bool assemble(struct stream *stream, const struct ws_header *header, struct bytes masked)
{
	struct assembly *assembly = stream->codec_memory;
	size_t taken = assembly ? assembly->len - assembly->frame_start : 0;
	struct bytes fresh = bytes_after(masked, taken);
	struct ws_mask next;

	assembly = make_room(stream, fresh.len);
	if (!assembly) {
		session_close(&stream->session, CLOSE_MEMORY);
		return true;
	}
	if (header->opcode != WS_CONTINUATION)
		assembly->opcode = header->opcode;
	next = ws_unmask(assembly->data + assembly->len, fresh,
			 taken ? assembly->mask : header->mask);
	/* Bad text is not taken in, so that it is found again if its refusal must wait. */
	if (assembly->opcode == WS_TEXT &&
	    !utf8_is_valid_so_far(bytes_of(assembly->data, assembly->len + fresh.len),
				  assembly->len))
		return refuse_text(stream);
	assembly->mask = next;
	assembly->len += fresh.len;
	return masked.len < header->payload_len || end_frame(stream, assembly, header->is_final);
}

static size_t message_max(const struct stream *stream)
{
	const struct settings *settings = stream->session.shard->settings;
	const struct ws_endpoint *endpoint = ws_endpoint_of(stream);

	return endpoint->message_max ? endpoint->message_max(settings) : settings->message_bytes;
}

static bool refuse_size(struct stream *stream)
{
	if (!ws_fail(stream, WS_END_TOO_LARGE, refusal_text(REFUSAL_TOO_LARGE)))
		return false;
	refuse(stream->session.shard, REFUSAL_TOO_LARGE);
	return true;
}

static bool take_data(struct stream *stream, const struct ws_header *header, struct bytes masked)
{
	const struct assembly *assembly = stream->codec_memory;
	bool must_continue = assembly && assembly->has_fragment;
	size_t earlier = assembly ? assembly->frame_start : 0;

	if (must_continue && header->opcode != WS_CONTINUATION)
		return ws_fail(stream, WS_END_PROTOCOL,
			       "a new message began inside a fragmented one");
	if (!must_continue && header->opcode == WS_CONTINUATION)
		return ws_fail(stream, WS_END_PROTOCOL,
			       "a continuation has no message to continue");
	if (header->payload_len > message_max(stream) - earlier)
		return refuse_size(stream);
	if (!stream->codec_memory && header->is_final && masked.len == header->payload_len &&
	    masked.len <= SHORT_MESSAGE_BYTES)
		return take_short_message(stream, header, masked);
	return assemble(stream, header, masked);
}

/* Returns the length of the frame that `input` starts with, or 0 if it is not whole or must wait.
 */
static size_t take_frame(struct stream *stream, struct bytes input)
{
	struct ws_header header;
	const char *fault = ws_header_parse(input, &header);
	struct bytes masked = bytes_after(input, header.len);
	bool is_taken;

	if (fault)
		ws_fail(stream, WS_END_PROTOCOL, fault);
	if (fault || header.len == 0)
		return 0;
	masked.len = MIN(masked.len, header.payload_len);
	is_taken = masked.len == header.payload_len;
	if (!ws_is_control(header.opcode))
		is_taken &= take_data(stream, &header, masked);
	else if (is_taken)
		is_taken = take_control(stream, &header, masked);
	return is_taken ? header.len + masked.len : 0;
}

size_t ws_input(struct stream *stream, struct bytes input, bool at_end UNUSED)
{
	size_t used = 0, len = 1;

	ws_state_of(stream)->awaits_pong = false; /* anything shows that it lives */
	while (len && used < input.len && stream_is_open(stream) && !stream->resume_at_unsent &&
	       publish_has_credit(&stream->session)) {
		len = take_frame(stream, bytes_after(input, used));
		used += len;
	}
	return used;
}
