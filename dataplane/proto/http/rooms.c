#include "proto/http/rooms.h"

#include "base/units.h"
#include "core/pace.h"
#include "core/query.h"
#include "core/shard.h"
#include "proto/http/response.h"
#include "proto/http/trust.h"

#define NO_LAST_VALUE "this room has no last value"

static struct publication publication_of(const struct http_request *request)
{
	union http_tag tag = { .manner = request->manner };

	return (struct publication){ request->room, request->body, .tag = tag.number };
}

/* The rate is the source's, since a client could connect anew for each request, and to pause a
 * proxy's connection would hold up its other clients. */
static void publish_within_rate(const struct http_request *request, struct publication *publication)
{
	struct session *session = http_session(request);

	if (session->shard->settings->publish_rate) {
		struct ip client = http_client_address(request);

		if (http_refuse(session, request->manner,
				pace_charge_source(session->shard, &client)))
			return;
		publication->is_paid_for = true;
	}
	publish(session, publication);
}

void http_publish(struct http_request *request)
{
	struct publication publication = publication_of(request);

	publish_within_rate(request, &publication);
}

static void send_position(struct session *session, struct http_manner manner,
			  struct position position)
{
	uint8_t buffer[sizeof("{\"position\":\"\"}\n") + sizeof(struct position_text)];
	struct writer body = writer_over(buffer, sizeof(buffer));
	struct http_response response;

	writer_text(&body, "{\"position\":\"");
	writer_text(&body, position_text(position).text);
	writer_text(&body, "\"}\n");
	http_response_start_for(&response, session, manner, HTTP_STATUS_OK);
	http_response_send(&response, HTTP_JSON, writer_bytes(&body));
}

void http_answer_receipt(struct session *session, const struct receipt *receipt)
{
	union http_tag tag = { .number = receipt->tag };
	struct position position = receipt->first;

	for (uint32_t i = 0; i < receipt->count; i++, position.sequence++)
		if (receipt->refusal)
			http_send_refusal(session, tag.manner, receipt->refusal);
		else
			send_position(session, tag.manner, position);
}

static bool read_lifetime(const struct http_request *request, uint64_t *lifetime_ns)
{
	char digits[24] = "";
	struct writer value = writer_over(digits, sizeof(digits) - 1);
	uint64_t ms;

	if (!http_query(request, "lifetime_ms", &value))
		return true;
	if (strlen(digits) != value.len || units_parse_count(digits, &ms) || ms == 0 ||
	    ms > LIFETIME_LONGEST_MS)
		return false;
	*lifetime_ns = ms * NS_PER_MS;
	return true;
}

bool http_is_sound_publish(const struct http_request *request)
{
	uint64_t unused;

	return request->method == HTTP_POST || read_lifetime(request, &unused);
}

void http_put_last_value(struct http_request *request)
{
	struct publication publication = publication_of(request);

	publication.is_last_value = true;
	if (read_lifetime(request, &publication.lifetime_ns))
		publish_within_rate(request, &publication);
	else
		http_fail(
			request, HTTP_STATUS_BAD_REQUEST,
			"lifetime_ms takes a whole number of milliseconds, from 1 up to a century");
}

static void send_last_value(const struct http_request *request, const struct batch *value)
{
	struct excerpt excerpt = batch_after(value, 0);
	struct http_response response;

	http_response_start(&response, request, HTTP_STATUS_OK);
	http_response_guard(&response);
	http_response_header(&response, "Yodel-Position", position_text(value->first).text);
	http_response_send(&response, HTTP_BYTES, excerpt_take(&excerpt));
}

void http_get_last_value(struct http_request *request)
{
	struct session *session = http_session(request);
	struct batch *value;

	if (http_refuse(session, request->manner, query_last_value(session, request->room, &value)))
		return;
	if (!value) {
		http_fail(request, HTTP_STATUS_NOT_FOUND, NO_LAST_VALUE);
		return;
	}
	send_last_value(request, value);
	batch_release(value, &session->shard->heap);
}

void http_delete_last_value(struct http_request *request)
{
	struct session *session = http_session(request);
	bool had_one;
	enum refusal refusal = query_clear_last_value(session, request->room, &had_one);

	if (http_refuse(session, request->manner, refusal))
		return;
	if (had_one)
		http_respond(request, HTTP_STATUS_NO_CONTENT, NULL, bytes_of(NULL, 0));
	else
		http_fail(request, HTTP_STATUS_NOT_FOUND, NO_LAST_VALUE);
}
