#include "proto/http/server.h"

#include <stdio.h>

#include "core/shard.h"
#include "proto/http/parser.h"
#include "proto/http/response.h"
#include "proto/http/trust.h"

/* Enough unsent responses to keep a fast reader busy. */
#define WINDOW_BYTES (256 * KIB)

static void forget_parser(struct stream *stream)
{
	session_free(&stream->session, stream->codec_memory);
	stream->codec_memory = NULL;
}

static void keep_parser(struct stream *stream, const struct http_parser *parser)
{
	if (!stream->codec_memory)
		stream->codec_memory = session_alloc(&stream->session, sizeof(*parser));
	if (stream->codec_memory)
		memcpy(stream->codec_memory, parser, sizeof(*parser));
	else
		session_close(&stream->session, CLOSE_MEMORY);
}

/* Or pauses the session, to parse the request afresh and meet the same fault. */
static void reject(struct http_request *request, const struct http_fault *fault)
{
	struct session *session = http_session(request);
	char cause[256];

	if (!dossier_await_receipts(session)) {
		forget_parser(request->stream);
		return;
	}
	snprintf(cause, sizeof(cause), "%s%s%s", fault->cause, fault->detail ? ": " : "",
		 fault->detail ? fault->detail : "");
	if (fault->status == HTTP_STATUS_PAYLOAD_TOO_LARGE)
		refuse(session->shard, REFUSAL_TOO_LARGE);
	request->manner.keeps_alive = false;
	http_fail(request, fault->status, cause);
	session_close(session, CLOSE_PROTOCOL);
}

static void invite_body(struct http_parser *parser, const struct http_request *request)
{
	if (parser->has_continued || request->manner.is_http_1_0 ||
	    !http_header_lists(request, "Expect", "100-continue") ||
	    !dossier_await_receipts(http_session(request)))
		return;
	parser->has_continued = true;
	http_write(http_session(request), bytes_of_text("HTTP/1.1 100 Continue\r\n\r\n"));
}

/* Returns whether the request is whole. */
static bool read_request(struct http_parser *parser, struct http_request *request,
			 struct bytes input)
{
	if (!http_parse_head(parser, input) || !http_parser_describe(parser, request))
		return false;
	http_judge_origin(request);
	if (http_parse_body(parser, input))
		return true;
	if (!parser->fault.status)
		invite_body(parser, request);
	return false;
}

/* These two return false if the request must be offered again. */
static bool dispatch_chunked(const struct http_route *routes, struct http_request *request,
			     const struct http_parser *parser)
{
	struct session *session = http_session(request);
	struct writer body =
		writer_over(session_alloc(session, parser->body_len), parser->body_len);
	bool is_answered;

	if (!body.data) {
		http_refuse(session, request->manner, refuse(session->shard, REFUSAL_NO_MEMORY));
		return !dossier_defers_request(session);
	}
	http_parser_join_chunks(parser, &body);
	request->body = writer_bytes(&body);
	is_answered = http_dispatch(routes, request);
	session_free(session, body.data);
	return is_answered;
}

static bool answer(const struct http_route *routes, struct http_request *request,
		   const struct http_parser *parser)
{
	struct session *session = http_session(request);
	const struct codec *codec = session->codec;
	bool is_answered;

	if (parser->is_chunked && parser->body_len) {
		is_answered = dispatch_chunked(routes, request, parser);
	} else {
		request->body = bytes_of(parser->input + parser->head_len, parser->body_len);
		is_answered = http_dispatch(routes, request);
	}
	shard_count(session->shard, http_requests, is_answered);
	if (is_answered && !request->manner.keeps_alive && session->codec == codec)
		session_close(session, CLOSE_REQUESTED);
	return is_answered;
}

/* Returns the length of the request that it answered, or 0. */
static size_t serve_one(const struct http_route *routes, struct stream *stream, struct bytes input,
			bool at_end)
{
	static const struct http_fault cut_short = {
		.status = HTTP_STATUS_BAD_REQUEST,
		.cause = "the connection ended in the middle of a request",
	};
	struct http_request request = { .stream = stream };
	struct http_parser parser;

	if (stream->codec_memory)
		memcpy(&parser, stream->codec_memory, sizeof(parser));
	else
		http_parser_init(&parser, stream->session.shard->settings->message_bytes);
	if (read_request(&parser, &request, input)) {
		forget_parser(stream);
		return answer(routes, &request, &parser) ? parser.len : 0;
	}
	if (parser.fault.status || at_end)
		reject(&request, parser.fault.status ? &parser.fault : &cut_short);
	else
		keep_parser(stream, &parser);
	return 0;
}

/* On false, the stream is closed or paused. */
static bool may_take_request(struct stream *stream)
{
	struct session *session = &stream->session;

	if (session->state != SESSION_OPEN)
		return false;
	if (session->output.unsent < MIN(WINDOW_BYTES, session->shard->settings->backlog_bytes / 2))
		return publish_has_credit(session);
	stream_await_output(stream);
	shard_count(session->shard, http_pauses, 1);
	return false;
}

size_t http_serve(const struct http_route *routes, struct stream *stream, struct bytes input,
		  bool at_end)
{
	const struct codec *codec = stream->session.codec;
	struct bytes rest = input;

	while (rest.len && stream->session.codec == codec && may_take_request(stream)) {
		/* Some clients follow a body with an empty line, which starts no request. */
		bool is_blank = rest.data[0] == '\r' || rest.data[0] == '\n';
		size_t used = is_blank ? 1 : serve_one(routes, stream, rest, at_end);

		if (used == 0)
			break;
		rest = bytes_after(rest, used);
	}
	return input.len - rest.len;
}

void http_turn_away(const char *cause, struct writer *out)
{
	writer_text(out, "HTTP/1.1 503 Service Unavailable\r\nConnection: close\r\n"
			 "Content-Type: " HTTP_TEXT "\r\nContent-Length: ");
	writer_decimal(out, strlen(cause) + 1);
	writer_text(out, "\r\n\r\n");
	writer_text(out, cause);
	writer_u8(out, '\n');
}

/* Only a request that has begun can be answered, and only if no publish would take the answer. */
void http_farewell(struct session *session, enum close_reason reason)
{
	struct http_response response;

	if (!stream_of(session)->codec_memory || dossier_owes_receipts(session) ||
	    (reason != CLOSE_STALLED && !close_reason_is_departure(reason) &&
	     reason != CLOSE_KICKED))
		return;
	http_response_start_for(&response, session, (struct http_manner){ 0 },
				reason == CLOSE_STALLED ? HTTP_STATUS_REQUEST_TIMEOUT
							: HTTP_STATUS_SERVICE_UNAVAILABLE);
	http_response_send_cause(&response, close_reason_text(reason));
}
