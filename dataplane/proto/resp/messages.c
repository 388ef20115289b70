#include "proto/resp/messages.h"

#include "core/shard.h"
#include "proto/resp/reply.h"

/* A push's header, its kind, a pattern and a channel. */
#define PREFIX_MAX (4 * ENCODE_HEADER_MAX + 2 * (size_t)ROOM_NAME_MAX)
#define ANSWER_MAX 256

/* A draft's answers come all at once, and the pause for unread replies must see them in time. */
static bool answers_may_fill_backlog(const struct session *session)
{
	const struct shard *shard = session->shard;

	return (uint64_t)shard->draft.count * ANSWER_MAX >= shard->settings->backlog_bytes / 2;
}

/* Redis sends a subscriber its own message before the reply, so those cannot wait in a draft. */
void messages_publish(struct session *session, const struct publication *publication)
{
	publish(session, publication);
	if (session->member_count || answers_may_fill_backlog(session))
		publish_settle(session);
}

void messages_answer_receipt(struct session *session, const struct receipt *receipt)
{
	uint8_t buffer[ANSWER_MAX];
	struct writer answer = writer_over(buffer, sizeof(buffer)), out;

	if (receipt->refusal)
		reply_encode_refusal(&answer, receipt->refusal);
	else if (receipt->tag == ANSWER_WITH_OK)
		writer_text(&answer, "+OK\r\n");
	else
		encode_integer(&answer, receipt->receivers);

	if (session->member_count)
		shard_catch_up(session->shard);
	out = session_write_in_place(session, answer.len * receipt->count);
	for (uint32_t i = 0; i < receipt->count; i++)
		writer_put(&out, writer_bytes(&answer));
}

static void frame(enum resp_version version, struct excerpt excerpt, struct writer *out)
{
	uint8_t buffer[PREFIX_MAX];
	struct writer prefix = writer_over(buffer, sizeof(buffer));

	if (excerpt.pattern.len) {
		encode_push(&prefix, version, 4);
		encode_text(&prefix, "pmessage");
		encode_bulk(&prefix, excerpt.pattern);
	} else {
		encode_push(&prefix, version, 3);
		encode_text(&prefix, excerpt.is_channel ? "smessage" : "message");
	}
	encode_bulk(&prefix, batch_room(excerpt.batch));
	while (excerpt.count) {
		writer_put(out, writer_bytes(&prefix));
		encode_bulk(out, excerpt_take(&excerpt));
	}
}

static void frame_resp2(const struct shard *shard UNUSED, struct excerpt excerpt,
			struct writer *out)
{
	frame(RESP2, excerpt, out);
}

static void frame_resp3(const struct shard *shard UNUSED, struct excerpt excerpt,
			struct writer *out)
{
	frame(RESP3, excerpt, out);
}

const struct format resp2_format = { .messages = frame_resp2 };
const struct format resp3_format = { .messages = frame_resp3 };
