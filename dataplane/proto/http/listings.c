#include "proto/http/listings.h"

#include "base/json.h"
#include "core/query.h"
#include "core/shard.h"
#include "proto/http/response.h"
#include "proto/json_fields.h"

/* A page ends with the message that takes it past this. */
#define PAGE_BYTES MIB
/* So much JSON counts as one step of a turn's budget, which a full page uses up. */
#define STEP_BYTES 64

#define MEMBERS_MAX 1000
#define MEMBERS_BYTES_MAX \
	(MEMBERS_MAX * JSON_MEMBER_BYTES_MAX + sizeof("{'members':[],'count':4294967295}\n"))

/* On false, the request has been answered. */
static bool reserve_body(const struct http_request *request, size_t capacity, struct writer *body)
{
	struct session *session = http_session(request);

	*body = writer_over(session_alloc(session, capacity), capacity);
	if (!body->data)
		http_refuse(session, request->manner, refuse(session->shard, REFUSAL_NO_MEMORY));
	return body->data;
}

static void send_body(const struct http_request *request, const struct writer *body)
{
	struct http_response response;

	http_response_start(&response, request, HTTP_STATUS_OK);
	http_response_guard(&response);
	http_response_send(&response, HTTP_JSON, writer_bytes(body));
}

static void put_position(struct writer *out, struct position position)
{
	writer_text(out, "\"position\":");
	json_put_string(out, bytes_of_text(position_text(position).text));
}

struct page {
	struct writer *out;
	size_t count;
	struct position last; /* of the last message written */
	bool has_more;
};

static void put_message(struct page *page, struct excerpt *excerpt)
{
	struct writer *out = page->out;

	page->last = excerpt->position;
	writer_text(out, page->count++ ? ",{" : "{");
	put_position(out, excerpt->position);
	writer_u8(out, ',');
	json_put_sender(out, excerpt->batch);
	writer_u8(out, ',');
	json_put_bytes(out, "text", "base64", excerpt_take(excerpt));
	writer_u8(out, '}');
}

static void put_messages(struct page *page, struct excerpt excerpt)
{
	while (excerpt.count && page->out->len < PAGE_BYTES)
		put_message(page, &excerpt);
	page->has_more = excerpt.count;
}

static void put_page(struct writer *out, const struct past *past)
{
	const struct replay *replay = &past->replay;
	struct page page = { .out = out };

	writer_text(out, "{\"gap\":");
	json_put_bool(out, past->gap);
	writer_text(out, ",\"messages\":[");
	if (replay->last_value)
		put_messages(&page, batch_after(replay->last_value, 0));
	for (size_t i = 0; i < replay->count && !page.has_more; i++)
		put_messages(&page, batch_after(replay->batches[i], replay->after));
	writer_text(out, "],");
	if (past->has_room)
		put_position(out, page.has_more ? page.last : past->newest);
	else
		writer_text(out, "\"position\":null");
	writer_text(out, ",\"more\":");
	json_put_bool(out, page.has_more);
	writer_text(out, "}\n");
}

static void send_page(const struct http_request *request, const struct past *past)
{
	struct writer body = writer_over(NULL, 0);

	put_page(&body, past);
	shard_spend(http_session(request), body.len / STEP_BYTES);
	if (!reserve_body(request, body.len, &body))
		return;
	put_page(&body, past);
	send_body(request, &body);
	session_free(http_session(request), body.data);
}

void http_list_messages(struct http_request *request)
{
	struct session *session = http_session(request);
	struct join_request options;
	struct past past;

	if (!http_join_options(request, &options))
		return;
	if (!http_refuse(session, request->manner, query_past(session, &options, &past)))
		send_page(request, &past);
	replay_release(&past.replay, session->shard);
}

static void put_member(void *context, struct bytes name, uint64_t session_id, bool is_vouched)
{
	struct writer *out = context;

	if (out->data[out->len - 1] != '[')
		writer_u8(out, ',');
	json_put_member(out, name, session_id, is_vouched);
}

void http_list_members(struct http_request *request)
{
	struct session *session = http_session(request);
	enum refusal refusal;
	struct writer body;
	uint32_t total;

	if (!reserve_body(request, MEMBERS_BYTES_MAX, &body))
		return;
	writer_text(&body, "{\"members\":[");
	refusal = query_roster(session, request->room, MEMBERS_MAX, put_member, &body, &total);
	if (!http_refuse(session, request->manner, refusal)) {
		writer_text(&body, "],\"count\":");
		writer_decimal(&body, total);
		writer_text(&body, "}\n");
		send_body(request, &body);
	}
	session_free(session, body.data);
}
