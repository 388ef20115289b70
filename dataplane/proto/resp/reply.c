#include "proto/resp/reply.h"

#include "core/shard.h"
#include "proto/resp/resp.h"

struct writer reply_start(struct session *session)
{
	/* A receipt, for whichever session, may use the scratch. */
	publish_commit(session->shard);
	return writer_over(session->shard->scratch, sizeof(session->shard->scratch));
}

void reply_send(struct session *session, const struct writer *out)
{
	session_write(session, writer_bytes(out));
}

void reply_ok(struct session *session)
{
	session_write(session, bytes_of_text("+OK\r\n"));
}

void reply_status(struct session *session, const char *status)
{
	struct writer out = reply_start(session);

	writer_u8(&out, '+');
	writer_text(&out, status);
	writer_text(&out, "\r\n");
	reply_send(session, &out);
}

void reply_integer(struct session *session, int64_t integer)
{
	struct writer out = reply_start(session);

	encode_integer(&out, integer);
	reply_send(session, &out);
}

void reply_null(struct session *session)
{
	struct writer out = reply_start(session);

	encode_null(&out, resp_version(session));
	reply_send(session, &out);
}

void reply_bulk_between(struct session *session, struct bytes before, struct bytes bytes,
			struct bytes after)
{
	size_t len = encode_header_len(bytes.len) + bytes.len + strlen("\r\n");
	struct writer out = session_write_in_place(session, before.len + len + after.len);

	writer_put(&out, before);
	encode_bulk(&out, bytes);
	writer_put(&out, after);
}

void reply_bulk(struct session *session, struct bytes bytes)
{
	reply_bulk_between(session, bytes_of(NULL, 0), bytes, bytes_of(NULL, 0));
}

struct writer reply_start_error(struct session *session, const char *error)
{
	struct writer out = reply_start(session);

	writer_u8(&out, '-');
	writer_text(&out, error);
	return out;
}

void reply_send_error(struct session *session, struct writer *out)
{
	writer_text(out, "\r\n");
	reply_send(session, out);
}

void reply_error(struct session *session, const char *error)
{
	struct writer out = reply_start_error(session, error);

	reply_send_error(session, &out);
}

/* Redis quotes with printf, which stops at a zero. */
void reply_quote(struct writer *out, struct bytes word, size_t max)
{
	writer_u8(out, '\'');
	for (size_t i = 0; i < MIN(word.len, max) && word.data[i]; i++)
		writer_u8(out, word.data[i] == '\r' || word.data[i] == '\n' ? ' ' : word.data[i]);
	writer_u8(out, '\'');
}

/* Clients choose an exception by the code. */
static const char *code_of(enum refusal refusal)
{
	if (refusal == REFUSAL_DENIED)
		return "-NOAUTH ";
	if (refusal_is_of_token(refusal) || refusal == REFUSAL_BANNED)
		return "-WRONGPASS ";
	if (refusal_is_of_rights(refusal))
		return "-NOPERM ";
	switch (refusal) {
	case REFUSAL_BUSY:
	case REFUSAL_CLUSTER_QUEUE:
	case REFUSAL_CLUSTER_DOWN:
		return "-TRYAGAIN ";
	case REFUSAL_NO_MEMORY:
	case REFUSAL_LAST_VALUES_FULL:
	case REFUSAL_CLUSTER_FULL:
		return "-OOM ";
	case REFUSAL_CLUSTER_UNSURE:
		return "-UNSURE ";
	case REFUSAL_CLUSTER_VALUES_FULL:
		return "-NOTKEPT ";
	default:
		return "-ERR ";
	}
}

void reply_encode_refusal(struct writer *out, enum refusal refusal)
{
	writer_text(out, code_of(refusal));
	writer_text(out, refusal_text(refusal));
	writer_text(out, "\r\n");
}

bool reply_refusal(struct session *session, enum refusal refusal)
{
	struct writer out;

	if (!refusal || refusal == REFUSAL_NOT_YET)
		return refusal;
	out = reply_start(session);
	reply_encode_refusal(&out, refusal);
	reply_send(session, &out);
	return true;
}

static void send_list(struct session *session, uint32_t count, struct bytes elements)
{
	struct writer out =
		session_write_in_place(session, encode_header_len(count) + elements.len);

	encode_array(&out, count);
	writer_put(&out, elements);
}

/* Other workers change the rooms meanwhile, so each try has room for more than the last found. */
void reply_list(struct session *session, reply_lister *list, const void *context)
{
	struct writer out = reply_start(session);
	uint32_t count = list(session, context, &out);
	void *larger = NULL;

	while (!writer_fits(&out) && out.len <= session->shard->settings->backlog_bytes) {
		size_t capacity = out.len + out.len / 4;

		session_free(session, larger);
		larger = session_alloc(session, capacity);
		if (!larger) {
			reply_refusal(session, refuse(session->shard, REFUSAL_NO_MEMORY));
			return;
		}
		out = writer_over(larger, capacity);
		count = list(session, context, &out);
	}
	if (out.len <= session->shard->settings->backlog_bytes)
		send_list(session, count, writer_bytes(&out));
	else
		reply_error(session, "ERR the reply would be larger than limits.backlog");
	session_free(session, larger);
}
