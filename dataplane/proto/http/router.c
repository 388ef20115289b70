#include "proto/http/router.h"

#include "base/ascii.h"
#include "core/access.h"
#include "core/shard.h"
#include "core/sources.h"
#include "proto/http/bearer.h"
#include "proto/http/response.h"
#include "proto/http/trust.h"

#define METHOD_BIT(method) (UINT64_C(1) << (method))

/* The longest that Chromium keeps a preflight. */
#define PREFLIGHT_LIFE_S "7200"

struct match {
	const struct http_route *route; /* NULL if none fits */
	struct bytes room; /* still encoded; NULL if the route has none */
	uint64_t methods; /* that the path takes, when none fits */
};

static bool path_fits(const char *pattern, struct bytes path, struct bytes *room)
{
	size_t at = 0;

	for (; *pattern; pattern++) {
		if (*pattern == '*') {
			struct bytes rest = bytes_after(path, at);

			*room = ascii_split(&rest, '/');
			at += room->len;
		} else if (at == path.len || path.data[at++] != (uint8_t)*pattern) {
			return false;
		}
	}
	return at == path.len;
}

static uint64_t methods_of(const struct http_route *route)
{
	bool takes_head = route->method == HTTP_GET && !route->is_websocket;

	return METHOD_BIT(route->method) | (takes_head ? METHOD_BIT(HTTP_HEAD) : 0);
}

static struct match find_route(const struct http_route *route, const struct http_request *request)
{
	const struct settings *settings = http_session(request)->shard->settings;
	uint64_t methods = 0;

	for (; route->handle; route++) {
		struct bytes room = { 0 };

		if (route->path ? !path_fits(route->path, request->path, &room) : methods != 0)
			continue;
		if (route->is_offered && !route->is_offered(settings))
			continue;
		if (methods_of(route) & METHOD_BIT(request->method) &&
		    (!route->is_websocket || http_header_lists(request, "Upgrade", "websocket")))
			return (struct match){ .route = route, .room = room };
		methods |= methods_of(route);
	}
	return (struct match){ .methods = methods };
}

static void put_methods(struct http_response *response, const char *header, uint64_t methods)
{
	writer_text(&response->head, header);
	writer_text(&response->head, ": ");
	for (enum llhttp_method method = 0; method < HTTP_OPTIONS; method++) {
		if (methods & METHOD_BIT(method)) {
			writer_text(&response->head, llhttp_method_name(method));
			writer_text(&response->head, ", ");
		}
	}
	writer_text(&response->head, "OPTIONS\r\n");
}

static void answer_options(const struct http_request *request, uint64_t methods)
{
	struct http_response response;

	http_response_start(&response, request, HTTP_STATUS_NO_CONTENT);
	put_methods(&response, "Allow", methods);
	if (request->origin == HTTP_ORIGIN_LISTED) {
		put_methods(&response, "Access-Control-Allow-Methods", methods);
		/* The wildcard does not cover Authorization. */
		http_response_header(&response, "Access-Control-Allow-Headers",
				     "Authorization, Content-Type, Last-Event-ID, *");
		http_response_header(&response, "Access-Control-Max-Age", PREFLIGHT_LIFE_S);
	}
	http_response_send_head(&response, NULL, 0);
}

static void answer_unrouted(const struct http_request *request, uint64_t methods)
{
	struct http_response response;

	if (!methods) {
		http_fail(request, HTTP_STATUS_NOT_FOUND, "there is nothing at this path");
	} else if (request->method == HTTP_OPTIONS) {
		answer_options(request, methods);
	} else if (methods & METHOD_BIT(request->method)) {
		http_response_start(&response, request, HTTP_STATUS_UPGRADE_REQUIRED);
		http_response_header(&response, "Connection", "Upgrade");
		http_response_header(&response, "Upgrade", "websocket");
		http_response_send_cause(&response,
					 "this path takes a WebSocket; a proxy must pass "
					 "on the Upgrade header");
	} else {
		http_response_start(&response, request, HTTP_STATUS_METHOD_NOT_ALLOWED);
		put_methods(&response, "Allow", methods);
		http_response_send_cause(&response, "this path takes only the methods in Allow");
	}
}

/* A foreign page may load what any client may, though its browser will not show it the answer. */
static bool is_public(const struct http_request *request, const struct match *match)
{
	return (request->method == HTTP_GET || request->method == HTTP_HEAD) && !match->room.data &&
	       !(match->route && match->route->is_websocket);
}

static enum right right_needed_by(const struct http_route *route)
{
	return route->method == HTTP_GET ? RIGHT_JOIN : RIGHT_PUBLISH;
}

static void handle_in_room(struct http_request *request, const struct match *match)
{
	struct session *session = http_session(request);
	uint8_t buffer[ROOM_NAME_MAX];
	struct writer name = writer_over(buffer, sizeof(buffer));

	if (!http_percent_decode(&name, match->room)) {
		http_fail(request, HTTP_STATUS_BAD_REQUEST,
			  "a % in a room's name needs two hex digits; write % itself as %25");
		return;
	}
	request->room = writer_bytes(&name);
	if (!http_refuse(session, request->manner,
			 access_check_right(session, right_needed_by(match->route), request->room)))
		match->route->handle(request);
	request->room = bytes_of(NULL, 0);
}

/* Unless the connection is handed over, the next request on it may be someone else's. */
static void handle_with_rights(struct http_request *request, const struct match *match)
{
	struct session *session = http_session(request);
	const struct codec *http = session->codec;

	if (!http_admit(request))
		return;
	if (match->room.data)
		handle_in_room(request, match);
	else
		match->route->handle(request);
	if (session->codec == http)
		access_drop(session);
}

static void route_request(struct http_request *request, const struct match *match)
{
	if (request->origin == HTTP_ORIGIN_FOREIGN && !is_public(request, match)) {
		shard_count(http_session(request)->shard, http_foreign_origins, 1);
		http_fail(request, HTTP_STATUS_FORBIDDEN,
			  "the page's origin is neither this host nor in http.origins");
	} else if (!match->route) {
		answer_unrouted(request, match->methods);
	} else if (match->room.data || match->route->is_websocket) {
		handle_with_rights(request, match);
	} else {
		match->route->handle(request);
	}
}

/* The connection is the proxy's, and may carry others, so it stays open. */
static bool passes_filter(const struct http_request *request, const struct ip *client)
{
	struct session *session = http_session(request);
	enum verdict verdict = VERDICT_PASS;

	if (shard_screens(session->shard) && !ip_equal(client, &request->stream->client.ip) &&
	    !dossier_is_rerun(session))
		verdict = screen_judge_client(session->shard, client, false);
	if (verdict == VERDICT_DENIED)
		http_refuse(session, request->manner, REFUSAL_SOURCE_DENIED);
	else if (verdict == VERDICT_OVER_RATE)
		http_refuse(session, request->manner, REFUSAL_SOURCE_RATE);
	return verdict == VERDICT_PASS;
}

/* A connection from before the drain gets one more answer, and then its client moves on. */
static bool passes_drain(struct http_request *request)
{
	struct session *session = http_session(request);

	if (!drain_concerns(session))
		return true;
	request->manner.keeps_alive = false;
	return !drain_is_newcomer(session) ||
	       !http_refuse(session, request->manner, refuse(session->shard, REFUSAL_DRAINING));
}

static void screen_and_route(struct http_request *request, const struct match *match)
{
	struct session *session = http_session(request);
	const struct codec *codec = session->codec;
	struct ip client = http_client_address(request);
	/* A proxy's client has a place for as long as it has the connection. */
	bool needs_place = source_is_limited(session->shard, &client) &&
			   !ip_equal(&client, &request->stream->client.ip);

	if (!passes_filter(request, &client) || !passes_drain(request))
		return;
	if (needs_place &&
	    http_refuse(session, request->manner, source_enter(session->shard, &client)))
		return;
	route_request(request, match);
	if (session->codec != codec) /* a WebSocket, or an event stream */
		stream_dedicate(request->stream, &client, needs_place);
	else if (needs_place)
		source_leave(session->shard, &client);
}

static bool is_sound_publish(const struct http_request *request, const struct match *match)
{
	struct writer unused = writer_over(NULL, 0);

	return match->route && match->route->publishes && request->origin != HTTP_ORIGIN_FOREIGN &&
	       http_percent_decode(&unused, match->room) && match->route->publishes(request);
}

bool http_dispatch(const struct http_route *routes, struct http_request *request)
{
	struct session *session = http_session(request);
	struct match match = find_route(routes, request);

	if (shard_has_uplink(session->shard) && !is_sound_publish(request, &match) &&
	    !dossier_await_receipts(session))
		return false;
	screen_and_route(request, &match);
	return !dossier_defers_request(session);
}
