#include "proto/resp/resp.h"

#include "core/shard.h"
#include "core/stream.h"
#include "proto/resp/commands.h"
#include "proto/resp/handlers.h"
#include "proto/resp/inline.h"
#include "proto/resp/messages.h"
#include "proto/resp/reply.h"
#include "proto/resp/request.h"

/* However small limits.message is, a name, an option or a token must fit. */
#define WORD_MAX_AT_LEAST KIB

/* Or pauses it, to meet the same fault again. Either way the input is to be left. */
static void close_as_broken(struct session *session, const char *fault, const uint8_t *culprit)
{
	struct writer out;

	if (!dossier_await_receipts(session))
		return;
	out = reply_start_error(session, "ERR Protocol error: ");
	writer_text(&out, fault);
	if (culprit)
		reply_quote(&out, bytes_of(culprit, 1), 1);
	reply_send_error(session, &out);
	session_close(session, CLOSE_PROTOCOL);
}

static bool run_line(struct session *session, struct bytes line)
{
	uint8_t *buffer = session_alloc(session, line.len * INLINE_GROWTH);
	struct writer out = writer_over(buffer, line.len * INLINE_GROWTH);
	struct words words = { .next = buffer };
	bool has_run = false;

	if (!buffer)
		session_close(session, CLOSE_MEMORY);
	else if (inline_split(line, &out, &words.count))
		has_run = command_run(session, words);
	else
		close_as_broken(session, "unbalanced quotes in request", NULL);
	session_free(session, buffer);
	return has_run;
}

static void keep_progress(struct stream *stream, struct request_progress progress)
{
	struct request_progress *kept = session_alloc(&stream->session, sizeof(*kept));

	if (kept)
		*kept = progress;
	else
		session_close(&stream->session, CLOSE_MEMORY);
	stream->codec_memory = kept;
}

static struct request_progress take_progress(struct stream *stream)
{
	struct request_progress progress = { 0 }, *kept = stream->codec_memory;

	if (kept) {
		progress = *kept;
		session_free(&stream->session, kept);
		stream->codec_memory = NULL;
	}
	return progress;
}

/* Returns the length of the command that it ran, or 0. */
static size_t run_next(struct stream *stream, struct bytes input)
{
	struct session *session = &stream->session;
	struct request request = {
		.word_max = MAX(session->shard->settings->message_bytes,
				shard_takes_tokens(session->shard) ? TOKEN_BYTES_MAX
								   : WORD_MAX_AT_LEAST),
		.progress = take_progress(stream),
	};

	switch (request_scan(&request, input)) {
	case REQUEST_ARRAY:
		return command_run(session, request.words) ? request.progress.checked : 0;
	case REQUEST_LINE:
		input.len = request.progress.checked;
		return run_line(session, input) ? input.len : 0;
	case REQUEST_PARTIAL:
		keep_progress(stream, request.progress);
		break;
	case REQUEST_BROKEN:
		close_as_broken(session, request.fault, request.culprit);
		break;
	}
	return 0;
}

/* A client that does not read is paused well short of being closed as slow. It is no sooner
 * because many libraries write a whole pipeline before they read any of its replies. */
static bool may_go_on(struct stream *stream)
{
	struct session *session = &stream->session;

	if (session->state != SESSION_OPEN)
		return false;
	if (session->output.unsent < session->shard->settings->backlog_bytes / 2)
		return publish_has_credit(session);
	stream_await_output(stream);
	shard_count(session->shard, resp_pauses, 1);
	return false;
}

/* A message whose publisher has its reply must come before the reply to a later command. */
static bool has_earlier_messages(struct session *session)
{
	return !session->member_count || shard_can_catch_up(session);
}

static size_t resp_input(struct stream *stream, struct bytes input, bool at_end UNUSED)
{
	struct bytes rest = input;
	size_t used;

	while (rest.len && may_go_on(stream) && has_earlier_messages(&stream->session) &&
	       (used = run_next(stream, rest)))
		rest = bytes_after(rest, used);
	return input.len - rest.len;
}

/* Some libraries crash on an error that answers no command, so routine closes are silent. */
static void resp_farewell(struct session *session, enum close_reason reason)
{
	uint8_t buffer[256];
	struct writer out = writer_over(buffer, sizeof(buffer));

	if (reason == CLOSE_REQUESTED || reason == CLOSE_PROTOCOL || reason == CLOSE_IDLE ||
	    close_reason_is_departure(reason))
		return;
	/* A client takes this for the reply to its oldest command. */
	writer_text(&out, dossier_owes_receipts(session) ? "-UNSURE closing: " : "-ERR closing: ");
	writer_text(&out, close_reason_text(reason));
	writer_text(&out, "\r\n");
	session_write_farewell(session, writer_bytes(&out));
}

/* It starts with Redis's own words, for libraries that look for them. */
static void resp_turn_away(const char *cause, struct writer *out)
{
	writer_text(out, "-ERR max number of clients reached: ");
	writer_text(out, cause);
	writer_text(out, "\r\n");
}

#define RESP_CODEC(its_format) \
	{ \
		.format = (its_format), .input = resp_input, .times_requests = true, \
		.turn_away = resp_turn_away, .needs_rooms = true, \
		.published = messages_answer_receipt, .evicted = resp_evicted, \
		.farewell = resp_farewell, \
	}

const struct codec resp2_codec = RESP_CODEC(&resp2_format);
const struct codec resp3_codec = RESP_CODEC(&resp3_format);
