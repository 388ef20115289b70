/* Writing HTTP responses. Each gets a Date, the CORS and Connection headers that its request calls
 * for, and no body if that was HEAD. The codec closes a connection that is not kept alive.
 *
 * A response is never refused for limits.backlog: the codec reads no further request from a
 * client that is behind.
 */
#pragma once

#include "proto/http/request.h"

#define HTTP_TEXT "text/plain; charset=utf-8"
#define HTTP_JSON "application/json"
#define HTTP_BYTES "application/octet-stream"

/* A head being written, on the stack. One that overflows becomes a 500. */
struct http_response {
	struct session *session;
	struct http_manner manner;
	struct writer head;
	uint8_t buffer[2 * KIB];
};

void http_response_start(struct http_response *response, const struct http_request *request,
			 enum llhttp_status status);
/* The same when the request is gone, or was never whole. */
void http_response_start_for(struct http_response *response, struct session *session,
			     struct http_manner manner, enum llhttp_status status);
/* `value` must hold no control character. */
void http_response_header(struct http_response *response, const char *name, const char *value);
/* For what users wrote: no cache may keep it, and no browser may take it for another type. */
void http_response_guard(struct http_response *response);

/* Each of these ends the response. With no `type` it has neither a body nor a length, as for 204
 * and 304. */
void http_response_send(struct http_response *response, const char *type, struct bytes body);
/* Sends the head, and tells whether the caller must now queue `length` bytes. */
bool http_response_send_head(struct http_response *response, const char *type, uint64_t length);
/* The body is `cause` and a newline. */
void http_response_send_cause(struct http_response *response, const char *cause);

/* Sends the head with no length, and gives the connection to `codec`: see stream_switch_codec().
 * Unless the status is 101, first clear the request's `keeps_alive`.
 *
 * With a `join`, that is made first. If it is granted, the codec's joined() follows the head; if
 * not, the refusal is the response, the connection stays with HTTP, and this returns false. */
bool http_response_hand_over(struct http_response *response, const struct codec *codec,
			     const struct join_request *join);

/* Whole responses. */
void http_respond(const struct http_request *request, enum llhttp_status status, const char *type,
		  struct bytes body);
void http_fail(const struct http_request *request, enum llhttp_status status, const char *cause);
/* For a receipt, whose turn it is. */
void http_send_refusal(struct session *session, struct http_manner manner, enum refusal refusal);
/* Answers a refusal by the core, behind any receipts that are owed, and tells whether there was
 * one. REFUSAL_NOT_YET gets no answer. */
bool http_refuse(struct session *session, struct http_manner manner, enum refusal refusal);
/* For a health check: answers 503 during a drain, and tells whether it did. */
bool http_fail_if_draining(const struct http_request *request);

/* Queues bytes behind any earlier response. */
void http_write(struct session *session, struct bytes bytes);
