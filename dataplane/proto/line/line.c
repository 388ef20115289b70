#include "proto/line/line.h"

#include "base/ascii.h"
#include "base/saved_text.h"
#include "core/shard.h"
#include "core/stream.h"
#include "proto/line/commands.h"
#include "proto/line/say.h"
#include "proto/line/telnet.h"

/* The codec's state is how much of the waiting line is known to hold no end, or this while
 * the rest of a line that was too long is thrown away. */
#define DISCARDING UINT32_MAX

/* However small limits.message is, a command must fit. */
#define COMMAND_MAX 1024
#define AUTH_COMMAND_MAX (TOKEN_BYTES_MAX + sizeof("/auth \r"))

/* Bounds how far the search for one kind of line end runs past one of the other kind. */
#define SEARCH_STEP 256

static const struct codec crlf_codec;

static size_t line_max(const struct stream *stream)
{
	const struct shard *shard = stream->session.shard;

	return MAX(shard->settings->message_bytes + strlen("/\r"),
		   shard_takes_tokens(shard) ? AUTH_COMMAND_MAX : COMMAND_MAX);
}

static void refuse_long_line(struct stream *stream)
{
	struct session *session = &stream->session;

	publish_refuse(session, 0, refuse(session->shard, REFUSAL_TOO_LARGE));
}

/* Any web page can make a browser post to a local port, and the body would run as a local
 * client's commands. This header comes first, however long the URL was. */
static bool comes_from_browser(const struct stream *stream, struct bytes line)
{
	return !stream->session.member_count && ascii_skip(&line, "Host: ");
}

/* Returns false if the line must be offered again. */
static bool finish_line(struct stream *stream, struct bytes line)
{
	bool was_refused = stream->codec_state == DISCARDING, has_cr;

	stream->codec_state = 0;
	if (was_refused)
		return true;
	if (line.len > line_max(stream)) {
		refuse_long_line(stream);
		return true;
	}
	has_cr = line.len && line.data[line.len - 1] == '\r';
	line.len -= has_cr;
	if (!stream->session.member_count) {
		/* Windows starts its text with this mark. In a room, it is part of a message. */
		ascii_skip(&line, BYTE_ORDER_MARK);
		/* Its terminals do not go back to the margin at LF alone. */
		if (has_cr)
			stream_switch_codec(stream, &crlf_codec);
	}
	if (!comes_from_browser(stream, line))
		return line_run(&stream->session, line);
	session_close(&stream->session, CLOSE_PROTOCOL);
	return true;
}

/* Returns how much of a line that has no end yet is consumed. */
static size_t await_line_end(struct stream *stream, struct bytes start)
{
	if (stream->codec_state != DISCARDING) {
		if (start.len <= line_max(stream)) {
			stream->codec_state = (uint32_t)start.len;
			return 0;
		}
		refuse_long_line(stream);
		stream->codec_state = DISCARDING;
	}
	return start.len - (start.data[start.len - 1] == '\r'); /* a NUL may follow */
}

/* The place of the first LF, or of the NUL in telnet's CR NUL, from `at` on; else text.len. */
static size_t find_line_end(struct bytes text, size_t at)
{
	while (at < text.len) {
		size_t span =
			strnlen((const char *)text.data + at, MIN(text.len - at, SEARCH_STEP));
		const uint8_t *newline = memchr(text.data + at, '\n', span);

		if (newline)
			return (size_t)(newline - text.data);
		if (!span && at && text.data[at - 1] == '\r')
			return at;
		at += MAX(span, 1);
	}
	return text.len;
}

/* Only between lines, so that the bytes inside a message stay as they are. */
static bool skip_telnet_command(struct stream *stream, struct bytes *rest)
{
	size_t len;

	if (rest->data[0] != TELNET_IAC || stream->codec_state == DISCARDING)
		return false;
	len = telnet_take_command(&stream->session, *rest);
	if (len)
		stream->codec_state = 0;
	*rest = bytes_after(*rest, len);
	return len;
}

static size_t line_input(struct stream *stream, struct bytes input, bool at_end)
{
	struct session *session = &stream->session;
	struct bytes rest = input;

	while (rest.len && session->state == SESSION_OPEN && publish_has_credit(session)) {
		size_t scanned = stream->codec_state == DISCARDING ? 0 : stream->codec_state, len;

		if (skip_telnet_command(stream, &rest))
			continue;
		len = find_line_end(rest, scanned);
		if (len == rest.len && !at_end)
			return input.len - rest.len + await_line_end(stream, rest);
		if (!finish_line(stream, bytes_of(rest.data, len)))
			break;
		rest = bytes_after(rest, len + (len < rest.len));
	}
	return input.len - rest.len;
}

#define LINE_CODEC(line_ends) \
	{ \
		.format = &(line_ends), .greet = say_greeting, .turn_away = say_turn_away, \
		.input = line_input, .needs_rooms = true, .published = say_receipt, \
		.joined = say_joined, .evicted = say_evicted, .farewell = say_farewell, \
	}

const struct codec line_codec = LINE_CODEC(line_format);
static const struct codec crlf_codec = LINE_CODEC(line_crlf_format);
