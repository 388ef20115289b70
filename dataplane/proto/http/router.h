/* Takes a request to its handler, by a table of routes. */
#pragma once

#include "proto/http/request.h"

/* The first row that fits is taken. A table ends with a row that has no handler. */
struct http_route {
	enum llhttp_method method; /* GET stands for HEAD too, except in a WebSocket's row */
	/* One segment may be a `*`, for a room's name: the handler runs only if the client may use
	 * that room. NULL is any path that no earlier row has. */
	const char *path;
	/* Must answer, once: by a response, or by a publish whose receipt does. */
	void (*handle)(struct http_request *request);
	/* Optional: whether the handler will answer by nothing but a receipt or http_refuse(). Such
	 * a request need not wait for the receipts of earlier ones. */
	bool (*publishes)(const struct http_request *request);
	bool is_websocket; /* only for a request with Upgrade: websocket */
	bool (*is_offered)(const struct settings *settings); /* NULL for always */
};

/* Answers preflights, foreign origins and what no row fits, by itself. For a room or a WebSocket,
 * it first judges afresh who the client is. Returns false if it has paused the session, and wants
 * the request again afterwards. */
bool http_dispatch(const struct http_route *routes, struct http_request *request);
