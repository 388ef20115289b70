#include "proto/http/parser.h"

#include "base/ascii.h"

/* A chunk of one byte takes six. */
#define CHUNKED_GROWTH 6
#define LAST_LINES "\r\n\r\n"

_Static_assert(HTTP_HEAD_MAX <= UINT16_MAX, "a span reaches all of a head");

static struct http_parser *parser_of(llhttp_t *llhttp)
{
	return container_of(llhttp, struct http_parser, llhttp);
}

/* Returns what makes llhttp stop, from a callback. */
static int fail(struct http_parser *parser, enum llhttp_status status, const char *cause)
{
	parser->fault = (struct http_fault){ .status = status, .cause = cause };
	return -1;
}

/* llhttp gives a span in pieces when the input comes in pieces. */
static int extend(struct http_parser *parser, struct http_span *span, const char *at, size_t len)
{
	size_t offset = (size_t)((const uint8_t *)at - parser->input);

	if (span->len == 0)
		span->at = (uint16_t)offset;
	if (offset != (size_t)span->at + span->len)
		return fail(parser, HTTP_STATUS_BAD_REQUEST, "a header must be on one line");
	span->len += (uint16_t)len;
	return 0;
}

static int on_target(llhttp_t *llhttp, const char *at, size_t len)
{
	struct http_parser *parser = parser_of(llhttp);

	if (parser->target.len + len > HTTP_TARGET_MAX)
		return fail(parser, HTTP_STATUS_URI_TOO_LONG, "the URL is longer than 8 KiB");
	return extend(parser, &parser->target, at, len);
}

static int on_name(llhttp_t *llhttp, const char *at, size_t len)
{
	struct http_parser *parser = parser_of(llhttp);

	return extend(parser, &parser->fields[parser->field_count].name, at, len);
}

static int on_value(llhttp_t *llhttp, const char *at, size_t len)
{
	struct http_parser *parser = parser_of(llhttp);

	return extend(parser, &parser->fields[parser->field_count].value, at, len);
}

static int on_field_end(llhttp_t *llhttp)
{
	struct http_parser *parser = parser_of(llhttp);

	if (parser->field_count == HTTP_FIELDS_MAX)
		return fail(parser, HTTP_STATUS_REQUEST_HEADER_FIELDS_TOO_LARGE,
			    "the request has more than 100 headers");
	parser->fields[++parser->field_count] = (struct http_field){ 0 };
	return 0;
}

static int declare_body(struct http_parser *parser, uint64_t len)
{
	if (len > parser->body_max - parser->body_len)
		return fail(parser, HTTP_STATUS_PAYLOAD_TOO_LARGE,
			    "the body is too large (limits.message)");
	parser->body_len += len;
	return 0;
}

static int on_chunk(llhttp_t *llhttp)
{
	return declare_body(parser_of(llhttp), llhttp->content_length);
}

static int pause_here(llhttp_t *llhttp UNUSED)
{
	return HPE_PAUSED;
}

static const llhttp_settings_t head_callbacks = {
	.on_url = on_target,
	.on_header_field = on_name,
	.on_header_value = on_value,
	.on_header_value_complete = on_field_end,
	.on_headers_complete = pause_here,
};

/* Trailers are passed over. */
static const llhttp_settings_t chunk_callbacks = {
	.on_chunk_header = on_chunk,
	.on_message_complete = pause_here,
};

void http_parser_init(struct http_parser *parser, uint64_t body_max)
{
	memset(parser, 0, offsetof(struct http_parser, fields[1]));
	parser->body_max = body_max;
	llhttp_init(&parser->llhttp, HTTP_REQUEST, &head_callbacks);
}

/* Reads on to the next pause, and tells whether it got there. */
static bool advance(struct http_parser *parser, struct bytes input)
{
	llhttp_t *llhttp = &parser->llhttp;
	struct bytes fresh = bytes_after(input, parser->len);
	llhttp_errno_t result = llhttp_execute(llhttp, (const char *)fresh.data, fresh.len);

	if (result == HPE_PAUSED) {
		parser->len = (size_t)((const uint8_t *)llhttp_get_error_pos(llhttp) - input.data);
		llhttp_resume(llhttp);
		return true;
	}
	parser->len = input.len;
	if (result != HPE_OK && !parser->fault.status) {
		fail(parser, HTTP_STATUS_BAD_REQUEST, "this is not well-formed HTTP/1.1");
		parser->fault.detail = llhttp_get_error_reason(llhttp);
	}
	return false;
}

/* Some versions of llhttp pass a bare LF, or a folded line, in a few places. A proxy in front may
 * read those otherwise, and so see a request end elsewhere. */
static bool has_plain_lines(struct bytes text)
{
	const uint8_t *end = text.data + text.len;

	for (const uint8_t *at = text.data; (at = memchr(at, '\n', (size_t)(end - at)));) {
		if (at == text.data || at[-1] != '\r')
			return false;
		if (++at < end && (*at == ' ' || *at == '\t' || *at == ':'))
			return false;
	}
	return true;
}

static bool refuse_lines(struct http_parser *parser)
{
	fail(parser, HTTP_STATUS_BAD_REQUEST,
	     "a line must end in CR LF, and a header must have a name and be on one line");
	return false;
}

bool http_parse_head(struct http_parser *parser, struct bytes input)
{
	parser->input = input.data;
	if (parser->head_len)
		return true;
	if (!advance(parser, bytes_of(input.data, MIN(input.len, HTTP_HEAD_MAX)))) {
		if (input.len >= HTTP_HEAD_MAX && !parser->fault.status)
			fail(parser, HTTP_STATUS_REQUEST_HEADER_FIELDS_TOO_LARGE,
			     "the request's line and headers are longer than 16 KiB");
		return false;
	}
	if (!has_plain_lines(bytes_of(input.data, parser->len)))
		return refuse_lines(parser);
	parser->head_len = parser->len;
	parser->is_chunked = parser->llhttp.flags & F_CHUNKED;
	parser->llhttp.settings = (void *)&chunk_callbacks;
	return true;
}

static bool parse_chunks(struct http_parser *parser, struct bytes input)
{
	bool is_whole = advance(parser, input);
	size_t allowed = parser->head_len + CHUNKED_GROWTH * parser->body_len + HTTP_HEAD_MAX;

	if (is_whole && memcmp(input.data + parser->len - strlen(LAST_LINES), LAST_LINES,
			       strlen(LAST_LINES)) != 0)
		return refuse_lines(parser);
	if (parser->len <= allowed || parser->fault.status)
		return is_whole;
	fail(parser, HTTP_STATUS_PAYLOAD_TOO_LARGE,
	     "the chunks' extensions and trailers are longer than 16 KiB");
	return false;
}

bool http_parse_body(struct http_parser *parser, struct bytes input)
{
	if (parser->is_chunked)
		return parse_chunks(parser, input);
	if (!parser->body_len && declare_body(parser, parser->llhttp.content_length))
		return false;
	parser->len = parser->head_len + parser->body_len;
	return input.len >= parser->len;
}

static int copy_chunk(llhttp_t *llhttp, const char *at, size_t len)
{
	writer_put(llhttp->data, bytes_of(at, len));
	return 0;
}

void http_parser_join_chunks(const struct http_parser *parser, struct writer *out)
{
	static const llhttp_settings_t callbacks = { .on_body = copy_chunk };
	llhttp_t llhttp;

	llhttp_init(&llhttp, HTTP_REQUEST, &callbacks);
	llhttp.data = out;
	llhttp_execute(&llhttp, (const char *)parser->input, parser->len);
}

/* A URL with a host, as sent to a proxy, overrides the Host header. */
static void split_target(struct http_request *request, struct bytes target)
{
	struct bytes path = ascii_split(&target, '?');

	request->query = target;
	request->path = path;
	if (!ascii_skip(&path, "http://") && !ascii_skip(&path, "https://"))
		return;
	target = path;
	request->host = ascii_split(&target, '/');
	path = bytes_after(path, request->host.len);
	request->path = path.len ? path : bytes_of_text("/");
}

static bool has_plain_coding(const struct http_request *request)
{
	unsigned index = 0;

	return ascii_is(http_header_next(request, "Transfer-Encoding", &index), "chunked") &&
	       !http_header_next(request, "Transfer-Encoding", &index).data;
}

static int check_head(struct http_parser *parser, struct http_request *request)
{
	const llhttp_t *llhttp = &parser->llhttp;
	/* llhttp would overlook an empty one. */
	bool is_coded = http_header(request, "Transfer-Encoding").data != NULL;
	unsigned index = 0;

	if (llhttp->http_major != 1)
		return fail(parser, HTTP_STATUS_HTTP_VERSION_NOT_SUPPORTED,
			    "this server speaks HTTP/1.1 and HTTP/1.0");
	request->host = http_header_next(request, "Host", &index);
	if (request->host.data ? http_header_next(request, "Host", &index).data != NULL
			       : !request->manner.is_http_1_0)
		return fail(parser, HTTP_STATUS_BAD_REQUEST, "a request needs one Host header");
	if (is_coded && (request->manner.is_http_1_0 || !parser->is_chunked))
		return fail(parser, HTTP_STATUS_BAD_REQUEST,
			    "a body needs Content-Length, or HTTP/1.1's chunked coding");
	if (is_coded && !has_plain_coding(request))
		return fail(parser, HTTP_STATUS_NOT_IMPLEMENTED,
			    "the only transfer coding is chunked");
	split_target(request, http_span_bytes(parser->input, parser->target));
	if (request->path.len == 0 || request->path.data[0] != '/')
		return fail(parser, HTTP_STATUS_BAD_REQUEST, "a path must start with a slash");
	return 0;
}

bool http_parser_describe(struct http_parser *parser, struct http_request *request)
{
	request->method = parser->llhttp.method;
	request->head = parser->input;
	request->fields = parser->fields;
	request->field_count = parser->field_count;
	request->manner = (struct http_manner){
		.is_head = request->method == HTTP_HEAD,
		.is_http_1_0 = parser->llhttp.http_minor == 0,
		.keeps_alive = llhttp_should_keep_alive(&parser->llhttp),
	};
	return check_head(parser, request) == 0;
}
