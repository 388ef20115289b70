#include "proto/http/routes.h"

#include "proto/http/chat_page.h"
#include "proto/http/events.h"
#include "proto/http/listings.h"
#include "proto/http/response.h"
#include "proto/http/rooms.h"
#include "proto/http/server.h"
#include "proto/http/static.h"
#include "proto/websocket/websocket.h"

static void report_health(struct http_request *request)
{
	if (!http_fail_if_draining(request))
		http_respond(request, HTTP_STATUS_OK, "text/plain", bytes_of_text("ok"));
}

/* Never the request's own type: a form could then have its HTML shown as a page of this origin. */
static void echo_body(struct http_request *request)
{
	http_respond(request, HTTP_STATUS_OK, HTTP_BYTES, request->body);
}

/* A WebSocket's row goes before the plain GET of its path, and a row with no path goes last. */
static const struct http_route routes[] = {
	{ HTTP_GET, "/healthz", .handle = report_health },
	{ HTTP_GET, "/echo", .handle = ws_serve_echo, .is_websocket = true },
	{ HTTP_GET, "/rooms/*", .handle = ws_serve_room, .is_websocket = true },
	{ HTTP_GET, "/ws", .handle = ws_serve_json, .is_websocket = true },
	{ HTTP_POST, "/echo", .handle = echo_body },
	CHAT_PAGE_ROUTES,
	{ HTTP_POST, "/rooms/*", .handle = http_publish, .publishes = http_is_sound_publish },
	{ HTTP_GET, "/rooms/*", .handle = http_stream_events },
	{ HTTP_PUT, "/rooms/*/last", .handle = http_put_last_value,
	  .publishes = http_is_sound_publish },
	{ HTTP_GET, "/rooms/*/last", .handle = http_get_last_value },
	{ HTTP_DELETE, "/rooms/*/last", .handle = http_delete_last_value },
	{ HTTP_GET, "/rooms/*/messages", .handle = http_list_messages },
	{ HTTP_GET, "/rooms/*/members", .handle = http_list_members },
	{ HTTP_GET, NULL, .handle = static_serve, .is_offered = static_is_offered },
	{ 0 },
};

static size_t serve(struct stream *stream, struct bytes input, bool at_end)
{
	return http_serve(routes, stream, input, at_end);
}

const struct codec http_codec = {
	.turn_away = http_turn_away,
	.input = serve,
	.times_requests = true,
	.published = http_answer_receipt,
	.farewell = http_farewell,
};
