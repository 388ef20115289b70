/* One HTTP request, read whole, as a handler sees it.
 *
 * Ownership: a request and all that it points to last until its handler returns.
 */
#pragma once

#include <llhttp.h>

#include "core/member.h"
#include "core/stream.h"

/* A run of bytes in a request's head. */
struct http_span {
	uint16_t at, len;
};

struct http_field {
	struct http_span name, value;
};

/* All that a response must know of its request. It fits a publish's tag, and so can outlive it. */
struct http_manner {
	uint8_t origin; /* 1 + the entry of http.origins that lets the page read it, or 0 */
	bool is_head;
	bool is_http_1_0;
	bool keeps_alive;
};

/* Pipelined publishes have the same manner, and so are ordered as one batch. */
union http_tag {
	struct http_manner manner;
	uint32_t number;
};

_Static_assert(sizeof(struct http_manner) == sizeof(uint32_t), "a manner fills a tag");

enum http_origin {
	HTTP_ORIGIN_OWN, /* or there is no Origin header */
	HTTP_ORIGIN_LISTED,
	HTTP_ORIGIN_FOREIGN,
};

struct http_request {
	struct stream *stream;
	enum llhttp_method method;
	struct bytes host; /* with its port; empty if HTTP/1.0 gave none */
	struct bytes path, query; /* still percent-encoded; the path starts with a slash */
	struct bytes body;
	struct bytes room; /* decoded, for a route that has one */
	enum http_origin origin;
	struct http_manner manner;

	const uint8_t *head;
	const struct http_field *fields;
	unsigned field_count;
};

static inline struct bytes http_span_bytes(const uint8_t *head, struct http_span span)
{
	return bytes_of(head + span.at, span.len);
}

static inline struct session *http_session(const struct http_request *request)
{
	return &request->stream->session;
}

/* Names of headers are compared without regard to case. An absent one has NULL for its data. */
struct bytes http_header(const struct http_request *request, const char *name);
/* For a header that may repeat: the first from field `*index` on, which then moves past it. */
struct bytes http_header_next(const struct http_request *request, const char *name,
			      unsigned *index);
/* Whether a header's comma-separated list holds `token`, in either case, parameters aside. */
bool http_header_lists(const struct http_request *request, const char *name, const char *token);

/* Undoes percent-encoding. False if a % lacks its two digits; check writer_fits() too. */
bool http_percent_decode(struct writer *out, struct bytes text);
/* Appends the decoded value of a query's parameter, and tells whether there is one. A value with
 * broken encoding is taken as it is. */
bool http_query(const struct http_request *request, const char *name, struct writer *value);

/* A join of the request's room, with `after` and `delivery` from its query, and a Last-Event-ID in
 * place of `after`. If one is wrong, answers 400 and returns false. */
bool http_join_options(const struct http_request *request, struct join_request *join);
