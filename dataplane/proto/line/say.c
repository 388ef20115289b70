#include "proto/line/say.h"

#include "base/escape.h"
#include "core/access.h"
#include "core/shard.h"
#include "core/stream.h"

#define PREFIX_MAX (ROOM_NAME_MAX * ESCAPE_GROWTH + MEMBER_NAME_MAX + sizeof("[] : "))

static struct writer *start_line(struct reply *reply, const char *mark, const char *text)
{
	reply->out = writer_over(reply->buffer, sizeof(reply->buffer));
	writer_text(&reply->out, mark);
	writer_text(&reply->out, text);
	return &reply->out;
}

static inline void put_end(struct writer *out, bool with_cr)
{
	if (with_cr)
		writer_u8(out, '\r');
	writer_u8(out, '\n');
}

void say_line_end(const struct session *session, struct writer *out)
{
	put_end(out, session->codec->format == &line_crlf_format);
}

static struct bytes end_line(const struct session *session, struct reply *reply)
{
	say_line_end(session, &reply->out);
	return writer_bytes(&reply->out);
}

struct writer *say_notice(struct reply *reply, const char *text)
{
	return start_line(reply, "* ", text);
}

struct writer *say_error(struct reply *reply, const char *text)
{
	return start_line(reply, "! ", text);
}

void say_end(struct session *session, struct reply *reply)
{
	session_write(session, end_line(session, reply));
}

void say_refusal(struct session *session, enum refusal refusal)
{
	struct reply reply;

	if (!refusal || refusal == REFUSAL_NOT_YET)
		return;
	say_error(&reply, refusal_text(refusal));
	say_end(session, &reply);
}

void say_count(struct writer *out, uint64_t count, const char *noun)
{
	writer_decimal(out, count);
	writer_u8(out, ' ');
	writer_text(out, noun);
	if (count != 1)
		writer_u8(out, 's');
}

void say_greeting(struct stream *stream)
{
	uint8_t spare[MEMBER_NAME_MAX];
	struct reply reply;
	struct writer *out = say_notice(&reply, "welcome to Yodel, ");

	writer_put(out, session_name(&stream->session, spare));
	if (shard_takes_tokens(stream->session.shard) && !access_is_admitted(&stream->session))
		writer_text(out, "; try /auth TOKEN or /help");
	else
		writer_text(out, "; try /nick NAME, /join ROOM or /help");
	say_end(&stream->session, &reply);
}

void say_receipt(struct session *session, const struct receipt *receipt)
{
	for (uint32_t i = 0; receipt->refusal && i < receipt->count; i++)
		say_refusal(session, receipt->refusal);
}

void say_joined(struct session *session, const struct admission *admission)
{
	struct reply reply;
	struct writer *out = say_notice(&reply, "joined ");

	escape_text(out, admission->room);
	writer_text(out, " (");
	say_count(out, admission->members, "member");
	writer_u8(out, ')');
	say_end(session, &reply);
}

void say_evicted(struct session *session, struct bytes room, enum space space UNUSED)
{
	struct reply reply;

	escape_text(say_error(&reply, "the new token does not grant it, so you left "), room);
	say_end(session, &reply);
}

void say_turn_away(const char *cause, struct writer *out)
{
	struct reply reply;

	writer_text(say_error(&reply, "closing: "), cause);
	writer_put(out, writer_bytes(&reply.out));
	put_end(out, false);
}

void say_farewell(struct session *session, enum close_reason reason)
{
	struct reply reply;

	if (reason == CLOSE_REQUESTED)
		return;
	writer_text(say_error(&reply, "closing: "), close_reason_text(reason));
	session_write_farewell(session, end_line(session, &reply));
}

static inline void put_messages(struct excerpt excerpt, bool with_cr, struct writer *out)
{
	uint8_t buffer[PREFIX_MAX];
	struct writer prefix = writer_over(buffer, sizeof(buffer));

	writer_u8(&prefix, '[');
	escape_text(&prefix, batch_room(excerpt.batch));
	writer_text(&prefix, "] ");
	escape_text(&prefix, batch_sender(excerpt.batch));
	writer_text(&prefix, ": ");
	while (excerpt.count) {
		writer_put(out, writer_bytes(&prefix));
		escape_text(out, excerpt_take(&excerpt));
		put_end(out, with_cr);
	}
}

/* The room comes first, so that no choice of name makes this read like another notice. */
static void put_presence(const struct batch *notice, bool with_cr, struct writer *out)
{
	writer_text(out, "* [");
	escape_text(out, batch_room(notice));
	writer_text(out, "] ");
	escape_text(out, batch_sender(notice));
	writer_text(out, notice->kind == BATCH_JOINED ? " joined" : " left");
	put_end(out, with_cr);
}

static void frame_messages(const struct shard *shard UNUSED, struct excerpt excerpt,
			   struct writer *out)
{
	put_messages(excerpt, false, out);
}

static void frame_crlf_messages(const struct shard *shard UNUSED, struct excerpt excerpt,
				struct writer *out)
{
	put_messages(excerpt, true, out);
}

static void frame_presence(const struct batch *notice, struct writer *out)
{
	put_presence(notice, false, out);
}

static void frame_crlf_presence(const struct batch *notice, struct writer *out)
{
	put_presence(notice, true, out);
}

const struct format line_format = { frame_messages, frame_presence };
const struct format line_crlf_format = { frame_crlf_messages, frame_crlf_presence };
