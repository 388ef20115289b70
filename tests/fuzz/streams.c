/* The protocols on byte streams. An input's first byte decides how the rest is cut into reads. */
#include <stdlib.h>

#include "proto/proxy.h"
#include "proto/services.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/support/dice.h"

#define IS_SLOW 0x80 /* in the first byte */
#define TEXT_FRAME 0x81
#define MASKED 0x80
#define LENGTH_FOLLOWS 126

struct venue {
	enum service_id service;
	const struct codec *preamble;
	const char *opening; /* said before the input, or NULL */
	const char *last_compared; /* if not NULL, what follows this in the replies may differ */
};

struct visit {
	struct rig rig;
	struct rig_stream *stream;
	struct dice dice;
};

static void begin(struct visit *visit, const struct venue *venue)
{
	struct rig *rig = &visit->rig;

	server_init(rig);
	rig->listeners[RIG_ECHO_TCP].service = &services[venue->service];
	rig->listeners[RIG_ECHO_TCP].preamble = venue->preamble;
	server_start(rig);
	visit->stream = rig_connect(rig, 0, RIG_ECHO_TCP, true);
	if (venue->opening)
		assert_contains(rig_say(rig, visit->stream, venue->opening), "HTTP/1.1 101 ");
}

/* HTTP asks for a body only if it has not come yet. Gives the length of what remains. */
static size_t drop_interim_responses(void *replies, size_t len)
{
	const struct bytes interim = bytes_of_text("HTTP/1.1 100 Continue\r\n\r\n");
	uint8_t *found;

	while (len && (found = memmem(replies, len, interim.data, interim.len))) {
		len -= interim.len;
		memmove(found, found + interim.len, len - (size_t)(found - (uint8_t *)replies));
	}
	return len;
}

/* Gives a copy of what the server said. */
static struct bytes end(struct visit *visit)
{
	struct rig_stream *stream = visit->stream;
	struct bytes replies;

	rig_settle(&visit->rig);
	server_pass_by(&visit->rig, bytes_of_text("hi\n"));
	rig_set_window(stream, SIZE_MAX);
	rig_settle(&visit->rig);
	if (!stream->is_gone)
		stream_ended(&stream->stream);
	rig_settle(&visit->rig);
	stream->received_len = drop_interim_responses(stream->received, stream->received_len);
	replies = exact_copy(bytes_of(stream->received, stream->received_len));
	server_stop(&visit->rig);
	return replies;
}

/* The client takes little, and time passes. */
static void dawdle(struct visit *visit)
{
	rig_set_window(visit->stream, dice_roll(&visit->dice, 32));
	rig_advance(&visit->rig, dice_chance(&visit->dice, 5) ? 4 * NS_PER_S : 0);
}

static void read_in_pieces(struct visit *visit, struct cursor in, uint8_t cutting)
{
	visit->dice = dice_seeded(cutting);
	while (in.rest.len) {
		size_t len = 1 + dice_roll(&visit->dice, 1U << (cutting % 8));

		server_read(&visit->rig, visit->stream, cursor_take(&in, MIN(len, in.rest.len)));
		if (cutting & IS_SLOW)
			dawdle(visit);
	}
}

static struct bytes compared_part(const struct venue *venue, struct bytes replies)
{
	const char *mark = venue->last_compared;
	const uint8_t *found =
		mark && replies.len ? memmem(replies.data, replies.len, mark, strlen(mark)) : NULL;

	return found ? bytes_of(replies.data, (size_t)(found - replies.data) + strlen(mark))
		     : replies;
}

/* Turns between the reads may rightly change the replies, so a slow client's are not compared. */
static void converse(const struct venue *venue, struct bytes input)
{
	struct cursor in = cursor_over(input);
	uint8_t cutting = cursor_u8(&in);
	EXACT struct bytes to_pieces = { 0 }, to_whole = { 0 };
	struct visit visit;

	begin(&visit, venue);
	read_in_pieces(&visit, in, cutting);
	to_pieces = end(&visit);
	if (cutting & IS_SLOW)
		return;
	begin(&visit, venue);
	server_read(&visit.rig, visit.stream, in.rest);
	to_whole = end(&visit);
	if (!bytes_equal(compared_part(venue, to_whole), compared_part(venue, to_pieces)))
		fail_msg("in one read:\n%.*s\nin several:\n%.*s", (int)to_whole.len, to_whole.data,
			 (int)to_pieces.len, to_pieces.data);
}

void fuzz_line(struct bytes input)
{
	converse(&(struct venue){ .service = SERVICE_CHAT }, input);
}

/* As in Redis, the words for an overlong length depend on whether its line's end has arrived. */
void fuzz_resp(struct bytes input)
{
	converse(&(struct venue){ .service = SERVICE_RESP, .last_compared = "-ERR Protocol error" },
		 input);
}

void fuzz_http(struct bytes input)
{
	converse(&(struct venue){ .service = SERVICE_HTTP }, input);
}

/* Its documents count the reads. */
void fuzz_admin(struct bytes input)
{
	converse(&(struct venue){ .service = SERVICE_ADMIN, .last_compared = "200 OK" }, input);
}

void fuzz_proxy(struct bytes input)
{
	converse(&(struct venue){ .service = SERVICE_ECHO, .preamble = &proxy_codec }, input);
}

/* A byte picks the path, and the rest is as for any stream. */
void fuzz_websocket(struct bytes input)
{
	static const char *const openings[] = { WEBSOCKET_OPENING("/echo"),
						WEBSOCKET_OPENING("/rooms/r"),
						WEBSOCKET_OPENING("/ws") };
	struct cursor in = cursor_over(input);
	const char *opening = openings[cursor_u8(&in) % ARRAY_SIZE(openings)];

	converse(&(struct venue){ .service = SERVICE_HTTP, .opening = opening }, in.rest);
}

static void put_text_frame(struct writer *out, struct bytes text)
{
	writer_u8(out, TEXT_FRAME);
	writer_u8(out, MASKED | MIN(text.len, LENGTH_FOLLOWS));
	if (text.len >= LENGTH_FOLLOWS)
		writer_be16(out, (uint16_t)text.len);
	writer_be32(out, 0);
	writer_put(out, text);
}

/* Each line becomes a frame, so that a change to the JSON need not change a length as well. */
void fuzz_websocket_json(struct bytes input)
{
	static uint8_t frames[64 * KIB];
	struct writer out = writer_over(frames, sizeof(frames));
	struct cursor in = cursor_over(input);

	writer_u8(&out, cursor_u8(&in));
	while (in.rest.len) {
		const uint8_t *newline = memchr(in.rest.data, '\n', in.rest.len);
		size_t len = newline ? (size_t)(newline - in.rest.data) : in.rest.len;

		put_text_frame(&out, cursor_take(&in, len));
		cursor_u8(&in);
	}
	converse(&(struct venue){ .service = SERVICE_HTTP, .opening = WEBSOCKET_OPENING("/ws") },
		 writer_bytes(&out));
}
