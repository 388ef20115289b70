/* Finds one request in a stream's input, with llhttp.
 *
 * The input stays where it is until the request is whole, so a parser notes only offsets. It holds
 * nothing else, and may be copied between calls.
 */
#pragma once

#include "proto/http/request.h"

#define HTTP_HEAD_MAX (16 * KIB)
#define HTTP_TARGET_MAX (8 * KIB)
#define HTTP_FIELDS_MAX 100

/* Why a request cannot be read. The connection ends with it. */
struct http_fault {
	enum llhttp_status status; /* 0 for none */
	const char *cause;
	const char *detail; /* llhttp's own words, or NULL */
};

struct http_parser {
	llhttp_t llhttp;
	const uint8_t *input; /* as of the last call */
	uint64_t body_max;
	size_t head_len; /* 0 until the head is whole */
	size_t body_len; /* as declared so far */
	size_t len; /* how much has been read: in the end, the whole request */
	struct http_fault fault;
	bool is_chunked;
	bool has_continued; /* for the codec: 100 Continue has been sent */
	struct http_span target;
	unsigned field_count;
	struct http_field fields[HTTP_FIELDS_MAX + 1]; /* the last is the one being read */
};

void http_parser_init(struct http_parser *parser, uint64_t body_max);

/* `input` starts where the request does, each time. These return whether that part is whole;
 * if not, `fault` tells whether more input can help. */
bool http_parse_head(struct http_parser *parser, struct bytes input);
bool http_parse_body(struct http_parser *parser, struct bytes input);

/* Fills in what a whole head says. Returns false, and sets `fault`, if it makes no sense. */
bool http_parser_describe(struct http_parser *parser, struct http_request *request);

/* Writes the `body_len` bytes of a whole chunked request. */
void http_parser_join_chunks(const struct http_parser *parser, struct writer *out);
