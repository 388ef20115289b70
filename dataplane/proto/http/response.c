#include "proto/http/response.h"

#include "core/shard.h"
#include "proto/http/date.h"

/* clang-format off */
static const char *const phrases[] = {
	[101] = "Switching Protocols",
	[200] = "OK", [204] = "No Content", [206] = "Partial Content",
	[301] = "Moved Permanently", [304] = "Not Modified",
	[400] = "Bad Request", [401] = "Unauthorized", [403] = "Forbidden", [404] = "Not Found",
	[405] = "Method Not Allowed", [406] = "Not Acceptable", [408] = "Request Timeout",
	[412] = "Precondition Failed", [413] = "Content Too Large", [414] = "URI Too Long",
	[416] = "Range Not Satisfiable", [426] = "Upgrade Required",
	[429] = "Too Many Requests", [431] = "Request Header Fields Too Large",
	[500] = "Internal Server Error", [501] = "Not Implemented", [503] = "Service Unavailable",
	[504] = "Gateway Timeout", [505] = "HTTP Version Not Supported",
	[507] = "Insufficient Storage",
};
/* clang-format on */

void http_write(struct session *session, struct bytes bytes)
{
	publish_settle(session);
	if (session->state == SESSION_ABORTED)
		return;
	/* Half a response cannot be followed by a reason. */
	if (!output_copy(session, bytes)) {
		shard_count(session->shard, closed_memory, 1);
		session_abort(session);
	}
	session_mark_dirty(session);
}

static void put_status_line(struct writer *out, enum llhttp_status status)
{
	writer_text(out, "HTTP/1.1 ");
	writer_decimal(out, status);
	writer_u8(out, ' ');
	if (status < ARRAY_SIZE(phrases) && phrases[status])
		writer_text(out, phrases[status]);
	writer_text(out, "\r\n");
}

/* A worker formats each second once. */
static void put_date(struct http_response *response)
{
	static _Thread_local struct date_text date;
	static _Thread_local int64_t date_s = INT64_MIN;
	int64_t wall_s = response->session->shard->wall_s;

	if (date_s != wall_s) {
		date_s = wall_s;
		date = http_date_text(wall_s);
	}
	http_response_header(response, "Date", date.text);
}

static void put_cors(struct http_response *response)
{
	const struct origin_list *origins = &response->session->shard->settings->origins;

	if (origins->count)
		writer_text(&response->head, "Vary: Origin\r\n");
	if (!response->manner.origin)
		return;
	writer_text(&response->head, "Access-Control-Allow-Origin: ");
	writer_put(&response->head, origins->items[response->manner.origin - 1]);
	writer_text(&response->head,
		    "\r\nAccess-Control-Expose-Headers: Yodel-Position, WWW-Authenticate\r\n");
}

void http_response_start_for(struct http_response *response, struct session *session,
			     struct http_manner manner, enum llhttp_status status)
{
	response->session = session;
	response->manner = manner;
	response->head = writer_over(response->buffer, sizeof(response->buffer));
	put_status_line(&response->head, status);
	if (status == HTTP_STATUS_SWITCHING_PROTOCOLS)
		return;
	put_date(response);
	if (!manner.keeps_alive)
		writer_text(&response->head, "Connection: close\r\n");
	else if (manner.is_http_1_0)
		writer_text(&response->head, "Connection: keep-alive\r\n");
	put_cors(response);
	if (status >= HTTP_STATUS_BAD_REQUEST)
		shard_count(session->shard, http_errors, 1);
}

void http_response_start(struct http_response *response, const struct http_request *request,
			 enum llhttp_status status)
{
	http_response_start_for(response, http_session(request), request->manner, status);
}

void http_response_header(struct http_response *response, const char *name, const char *value)
{
	writer_text(&response->head, name);
	writer_text(&response->head, ": ");
	writer_text(&response->head, value);
	writer_text(&response->head, "\r\n");
}

void http_response_guard(struct http_response *response)
{
	writer_text(&response->head,
		    "Cache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\n");
}

/* Returns whether a body may follow. */
static bool end_head(struct http_response *response)
{
	bool fits;

	writer_text(&response->head, "\r\n");
	fits = writer_fits(&response->head);
	if (!fits) {
		http_response_start_for(response, response->session, response->manner,
					HTTP_STATUS_INTERNAL_SERVER_ERROR);
		writer_text(&response->head, "Content-Length: 0\r\n\r\n");
	}
	http_write(response->session, writer_bytes(&response->head));
	return fits && !response->manner.is_head;
}

bool http_response_send_head(struct http_response *response, const char *type, uint64_t length)
{
	if (type) {
		http_response_header(response, "Content-Type", type);
		writer_text(&response->head, "Content-Length: ");
		writer_decimal(&response->head, length);
		writer_text(&response->head, "\r\n");
	}
	return end_head(response);
}

void http_response_send(struct http_response *response, const char *type, struct bytes body)
{
	if (http_response_send_head(response, type, body.len))
		http_write(response->session, body);
}

void http_response_send_cause(struct http_response *response, const char *cause)
{
	if (!http_response_send_head(response, HTTP_TEXT, strlen(cause) + 1))
		return;
	http_write(response->session, bytes_of_text(cause));
	http_write(response->session, bytes_of_text("\n"));
}

/* Stands in for the next codec during a join, whose replay must come behind the head. */
struct usher {
	struct codec codec;
	const struct codec *next;
	struct http_response *response;
};

static void switch_to(struct http_response *response, const struct codec *codec)
{
	end_head(response);
	stream_switch_codec(stream_of(response->session), codec);
}

static void usher_in(struct session *session, const struct admission *admission)
{
	const struct usher *usher = container_of(session->codec, struct usher, codec);

	switch_to(usher->response, usher->next);
	if (usher->next->joined)
		usher->next->joined(session, admission);
}

bool http_response_hand_over(struct http_response *response, const struct codec *codec,
			     const struct join_request *join)
{
	struct usher usher = { { .format = codec->format, .joined = usher_in }, codec, response };
	struct session *session = response->session;
	const struct codec *http = session->codec;
	enum refusal refusal;

	if (drain_concerns(session))
		return !http_refuse(session, response->manner,
				    refuse(session->shard, REFUSAL_DRAINING));
	if (!join) {
		switch_to(response, codec);
		return true;
	}
	publish_settle(session); /* earlier requests' receipts are still HTTP's */
	session->codec = &usher.codec;
	refusal = member_join(session, join);
	if (refusal)
		session->codec = http;
	return !http_refuse(session, response->manner, refusal);
}

void http_respond(const struct http_request *request, enum llhttp_status status, const char *type,
		  struct bytes body)
{
	struct http_response response;

	http_response_start(&response, request, status);
	http_response_send(&response, type, body);
}

void http_fail(const struct http_request *request, enum llhttp_status status, const char *cause)
{
	struct http_response response;

	http_response_start(&response, request, status);
	http_response_send_cause(&response, cause);
}

/* As RFC 6750 has it. NULL if no token would help. */
static const char *challenge_for(const struct session *session, enum refusal refusal)
{
	if (refusal_is_of_token(refusal))
		return "Bearer error=\"invalid_token\"";
	if (refusal_is_of_rights(refusal))
		return "Bearer error=\"insufficient_scope\"";
	return refusal == REFUSAL_DENIED && shard_takes_tokens(session->shard) ? "Bearer" : NULL;
}

static enum llhttp_status status_of(const struct session *session, enum refusal refusal)
{
	if (refusal_is_of_token(refusal) ||
	    (refusal == REFUSAL_DENIED && shard_takes_tokens(session->shard)))
		return HTTP_STATUS_UNAUTHORIZED;
	if (refusal_is_of_rights(refusal))
		return HTTP_STATUS_FORBIDDEN;
	switch (refusal) {
	case REFUSAL_DENIED:
	case REFUSAL_BANNED:
	case REFUSAL_SOURCE_DENIED:
		return HTTP_STATUS_FORBIDDEN;
	case REFUSAL_BAD_ROOM:
	case REFUSAL_BAD_NAME:
		return HTTP_STATUS_BAD_REQUEST;
	case REFUSAL_TOO_LARGE:
	case REFUSAL_CLUSTER_TOO_LARGE:
		return HTTP_STATUS_PAYLOAD_TOO_LARGE;
	case REFUSAL_PUBLISH_RATE:
	case REFUSAL_SOURCE_RATE:
		return HTTP_STATUS_TOO_MANY_REQUESTS;
	case REFUSAL_CLUSTER_UNSURE:
		return HTTP_STATUS_GATEWAY_TIMEOUT;
	case REFUSAL_CLUSTER_FULL:
	case REFUSAL_CLUSTER_VALUES_FULL:
		return HTTP_STATUS_INSUFFICIENT_STORAGE;
	default:
		return HTTP_STATUS_SERVICE_UNAVAILABLE;
	}
}

static bool passes_soon(enum refusal refusal)
{
	return refusal == REFUSAL_PUBLISH_RATE || refusal == REFUSAL_DRAINING ||
	       refusal == REFUSAL_CLUSTER_QUEUE || refusal == REFUSAL_CLUSTER_DOWN;
}

void http_send_refusal(struct session *session, struct http_manner manner, enum refusal refusal)
{
	const char *challenge = challenge_for(session, refusal);
	struct http_response response;

	http_response_start_for(&response, session, manner, status_of(session, refusal));
	if (challenge)
		http_response_header(&response, "WWW-Authenticate", challenge);
	if (passes_soon(refusal))
		http_response_header(&response, "Retry-After", "1");
	http_response_send_cause(&response, refusal_text(refusal));
}

bool http_refuse(struct session *session, struct http_manner manner, enum refusal refusal)
{
	if (!refusal || refusal == REFUSAL_NOT_YET)
		return refusal;
	if (dossier_owes_receipts(session))
		publish_refuse(session, (union http_tag){ .manner = manner }.number, refusal);
	else
		http_send_refusal(session, manner, refusal);
	return true;
}

bool http_fail_if_draining(const struct http_request *request)
{
	struct session *session = http_session(request);

	return session->shard->drain.is_on &&
	       http_refuse(session, request->manner, REFUSAL_DRAINING);
}
