/* Requests as bytes: however they are cut, broken, too large or too slow. */
#include "tests/unit/support/dice.h"
#include "tests/unit/test_http/visitor.h"

#define OK_LINES "HTTP/1.1 200 OK\r\nDate: " RIG_START_DATE "\r\n"
#define HEALTHY_HEAD OK_LINES "Content-Type: text/plain\r\nContent-Length: 2\r\n\r\n"
#define HEALTHY HEALTHY_HEAD "ok"
#define ECHOED(length, body) \
	OK_LINES "Content-Type: application/octet-stream\r\nContent-Length: " #length \
		 "\r\n\r\n" body
#define POST_ECHO "POST /echo HTTP/1.1\r\n" HOST
#define AFTER_ITS_G "ET /healthz HTTP/1.1\r\n" HOST "\r\n"

/* clang-format off */
static const char pipeline[] =
	GET("/healthz?x=1")
	"HEAD /healthz HTTP/1.1\r\nEmpty:\r\nhOsT:  localhost \r\n\r\n"
	SEND("POST", "/echo", 5, "a\r\n\r\n") "\r\n"
	CHUNKED("/echo") "2;name=value\r\nab\r\nA\r\n0123456789\r\n0\r\nTrailer: x\r\n\r\n"
	CHUNKED("/echo") "0\r\n\r\n"
	"GET http://localhost/healthz HTTP/1.1\r\nHost: other\r\nConnection: Upgrade\r\n"
		"Upgrade: h2c\r\n\r\n"
	"GET /healthz HTTP/1.0\r\nConnection: keep-alive\r\n\r\n"
	"GET /healthz HTTP/1.0\r\n\r\n"
	GET("/never-read");

static const char pipeline_responses[] =
	HEALTHY HEALTHY_HEAD ECHOED(5, "a\r\n\r\n") ECHOED(12, "ab0123456789") ECHOED(0, "") HEALTHY
	OK_LINES "Connection: keep-alive\r\nContent-Type: text/plain\r\n"
		"Content-Length: 2\r\n\r\nok"
	OK_LINES "Connection: close\r\nContent-Type: text/plain\r\n"
		"Content-Length: 2\r\n\r\nok";

static const struct {
	const char *request;
	int status;
	const char *cause;
} broken[] = {
	{ "\x16\x03\x01", 400, "not well-formed" },
	{ "FETCH / HTTP/1.1\r\n", 400, "method" },
	{ "GET / HTTP/1.1\r\n\r\n", 400, "one Host" },
	{ "GET / HTTP/1.1\r\n" HOST HOST "\r\n", 400, "one Host" },
	{ "GET / HTTP/1.1\r\nHost : x\r\n\r\n", 400, "not well-formed" },
	{ "GET / HTTP/1.1\r\n" HOST "A: b\r\n c\r\n\r\n", 400, "" },
	{ "GET / HTTP/1.1\r\n" HOST "A: b\x01\r\n\r\n", 400, "not well-formed" },
	{ "GET / HTTP/2.0\r\n" HOST "\r\n", 505, "HTTP/1.1" },
	{ "CONNECT example.com:443 HTTP/1.1\r\n" HOST "\r\n", 400, "slash" },
	{ POST_ECHO "Content-Length: -1\r\n\r\n", 400, "Content-Length" },
	{ POST_ECHO "Content-Length: 1\r\nContent-Length: 2\r\n\r\n", 400, "Content-Length" },
	{ POST_ECHO "Content-Length: 99999999999999999999\r\n\r\n", 400, "Content-Length" },
	{ POST_ECHO "Content-Length: 18446744073709551615\r\n\r\n", 413, "limits.message" },
	{ POST_ECHO "Expect: 100-continue\r\nContent-Length: 1048577\r\n\r\n", 413, "limits.message" },
	{ POST_ECHO "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n", 400, "Content-Length" },
	{ POST_ECHO "Transfer-Encoding: chunked\r\nContent-Length: 1\r\n\r\n", 400, "Content-Length" },
	{ POST_ECHO "Transfer-Encoding: gzip\r\n\r\n", 400, "" },
	{ POST_ECHO "Transfer-Encoding: gzip, chunked\r\n\r\n", 501, "chunked" },
	{ "POST /echo HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n", 400, "chunked" },
	{ POST_ECHO "Transfer-Encoding:\r\nContent-Length: 1\r\n\r\n", 400, "" },
	{ POST_ECHO "Transfer-Encoding:\r\n chunked\r\n\r\n", 400, "" },
	{ POST_ECHO "Content-Length:\r\n 1\r\n\r\n", 400, "" },
	{ POST_ECHO "A:\r\n\tContent-Length: 1\r\n\r\n", 400, "" },
	{ POST_ECHO ": a\r\n\r\n", 400, "" },
	{ POST_ECHO "\n", 400, "" },
	{ "POST /echo HTTP/1.1\n" HOST "\r\n", 400, "" },
	{ CHUNKED("/echo") "0\r\n\n", 400, "" },
	{ CHUNKED("/echo") "x\r\n", 400, "chunk size" },
	{ CHUNKED("/echo") "1\r\nabc0\r\n\r\n", 400, "not well-formed" },
	{ CHUNKED("/echo") "1\r\na\r\n100000\r\n", 413, "limits.message" },
	{ CHUNKED("/echo") "1\r\na\r\nffffffffffffffff\r\n", 413, "limits.message" },
};
/* clang-format on */

/* Sends the first `first` bytes, and then `step` at a time, each from memory that then goes. */
static struct rig_stream *send_cut(struct rig *rig, struct bytes rest, size_t first, size_t step)
{
	struct rig_stream *client = visit(rig);

	for (size_t count = first; rest.len && !client->is_gone; count = step) {
		uint8_t *piece;

		count = MIN(count, rest.len);
		piece = test_malloc(count);
		memcpy(piece, rest.data, count);
		stream_received(&client->stream, bytes_of(piece, count));
		test_free(piece);
		rest = bytes_after(rest, count);
		rig_settle(rig);
	}
	return client;
}

static void a_pipeline_is_answered_the_same_however_it_is_cut(void **state)
{
	struct bytes script = bytes_of_text(pipeline);

	for (size_t cut = 1; cut <= script.len; cut++) {
		struct rig_stream *in_two = send_cut(*state, script, cut, script.len);
		struct rig_stream *in_steps = send_cut(*state, script, cut, cut);

		assert_string_equal(rig_take(in_two), pipeline_responses);
		assert_string_equal(rig_take(in_steps), pipeline_responses);
		assert_true(in_two->is_gone && in_steps->is_gone);
	}
}

static void assert_rejected(struct rig_stream *client, int status, const char *cause)
{
	const char *response = rig_take(client);

	assert_contains(response, "Connection: close\r\n");
	assert_contains(body_of(response), cause);
	assert_int_equal(status_of(response), status);
	assert_true(client->is_gone);
}

static void a_broken_request_gets_its_cause_however_it_is_cut(void **state)
{
	for (size_t i = 0; i < ARRAY_SIZE(broken); i++) {
		struct bytes request = bytes_of_text(broken[i].request);

		for (size_t cut = 1; cut <= request.len; cut++) {
			struct rig_stream *client = send_cut(*state, request, cut, cut);

			if (!client->is_gone)
				fail_msg("\"%s\" was taken", broken[i].request);
			assert_rejected(client, broken[i].status, broken[i].cause);
		}
	}
}

static struct rig_stream *send_padded(struct rig *rig, const char *start, const char *padding,
				      size_t count, const char *end)
{
	static uint8_t buffer[64 * KIB];
	struct writer out = writer_over(buffer, sizeof(buffer));

	writer_text(&out, start);
	while (count--)
		writer_text(&out, padding);
	writer_text(&out, end);
	return send_cut(rig, writer_bytes(&out), 1000, 1000);
}

static void each_limit_is_exact(void **state)
{
	const char *start = "GET /healthz HTTP/1.1\r\n" HOST, *end = " HTTP/1.1\r\n" HOST "\r\n";
	const char *long_header = "GET /healthz HTTP/1.1\r\n" HOST "A: ";
	size_t url_room = 8 * KIB - strlen("/healthz?");
	size_t head_room = 16 * KIB - strlen(long_header) - strlen("\r\n\r\n");
	struct rig *rig = *state;

	assert_string_equal(rig_take(send_padded(rig, "GET /healthz?", "x", url_room, end)),
			    HEALTHY);
	assert_rejected(send_padded(rig, "GET /healthz?", "x", url_room + 1, end), 414, "8 KiB");
	assert_string_equal(rig_take(send_padded(rig, start, "A: b\r\n", 99, "\r\n")), HEALTHY);
	assert_rejected(send_padded(rig, start, "A: b\r\n", 100, "\r\n"), 431, "100 headers");
	assert_string_equal(rig_take(send_padded(rig, long_header, "x", head_room, "\r\n\r\n")),
			    HEALTHY);
	assert_rejected(send_padded(rig, long_header, "x", head_room + 1, "\r\n\r\n"), 431,
			"16 KiB");
	assert_rejected(send_padded(rig, CHUNKED("/echo") "1;", "x", 17 * KIB, ""), 413, "16 KiB");
	assert_rejected(send_padded(rig, CHUNKED("/echo") "0\r\n", "A: b\r\n", 3000, ""), 413,
			"trailers");
}

static void the_largest_body_may_come_a_byte_to_a_chunk(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *client;

	rig->settings.message_bytes = 10000;
	client = send_padded(rig, CHUNKED("/echo"), "1\r\nx\r\n", 10000, "0\r\n\r\n");
	assert_int_equal(strspn(body_of(rig_take(client)), "x"), 10000);
	client = send_padded(rig, CHUNKED("/echo"), "1\r\nx\r\n", 10001, "");
	assert_rejected(client, 413, "limits.message");
}

static void a_body_is_invited_once_and_in_its_turn(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *client = visit(rig);
	const char *said = rig_say(rig, client,
				   SEND("POST", "/rooms/a", 1, "x") POST_ECHO
				   "Expect: 100-Continue\r\nContent-Length: 2\r\n\r\n");

	assert_string_equal(strchr(said, '}'), "}\nHTTP/1.1 100 Continue\r\n\r\n");
	assert_string_equal(rig_say(rig, client, "h"), "");
	assert_string_equal(rig_say(rig, client, "i"), ECHOED(2, "hi"));
}

static void memory_follows_what_came_and_is_all_given_back(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *client = visit(rig), *boaster = visit(rig);

	rig_say(rig, boaster, SEND("POST", "/echo", 1048576, "x"));
	assert_in_range(boaster->stream.session.pinned, 1, 2 * KIB);
	rig_say(rig, client, "GET /heal");
	assert_string_equal(rig_say(rig, client, "thz HTTP/1.1\r\n" HOST "\r\n"), HEALTHY);
	assert_int_equal(client->stream.session.pinned, 0);
}

static void a_dribbled_request_is_timed_out_from_its_first_byte(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *dribbler = visit(rig), *steady = visit(rig);

	rig_advance(rig, 100 * NS_PER_S);
	rig_say(rig, dribbler, "GET /");
	rig_say(rig, steady, "G");
	for (unsigned i = 0; i < 3; i++) {
		assert_false(dribbler->is_gone);
		rig_say(rig, dribbler, "x");
		rig_advance(rig, 10 * NS_PER_S + NS_PER_MS);
		assert_string_equal(body_of(rig_say(rig, steady, AFTER_ITS_G "G")), "ok");
	}
	assert_rejected(dribbler, 408, "limits.request_time");
	assert_string_equal(body_of(rig_say(rig, steady, AFTER_ITS_G)), "ok");
	rig_advance(rig, 599 * NS_PER_S);
	assert_false(steady->is_gone);
	rig_advance(rig, 2 * NS_PER_S);
	assert_true(steady->is_gone);
	assert_string_equal(rig_take(steady), "");
	assert_int_equal(rig_count(rig, closed_stalled), 1);
}

static void a_request_that_the_client_cuts_short_is_not_carried_out(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *client = visit(rig);

	rig_say(rig, client, SEND("POST", "/rooms/a", 5, "four"));
	stream_ended(&client->stream);
	rig_settle(rig);
	assert_rejected(client, 400, "in the middle");
	assert_int_equal(rig_count(rig, messages_published), 0);
}

static void a_client_that_does_not_read_is_paused_and_loses_nothing(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *client;

	rig->settings.message_bytes = rig->settings.backlog_bytes = KIB;
	client = visit(rig);
	rig_set_window(client, 0);
	for (unsigned i = 0; i < 100; i++)
		rig_say(rig, client, GET("/healthz"));
	rig_advance(rig, 60 * NS_PER_S);
	assert_false(stream_wants_input(&client->stream));
	assert_true(client->stream.session.output.unsent < KIB);
	rig_set_window(client, SIZE_MAX);
	rig_settle(rig);
	assert_int_equal(strlen(rig_take(client)), 100 * strlen(HEALTHY));
}

static void damaged_input_gets_responses_or_a_close_and_leaks_nothing(void **state)
{
	for (uint32_t seed = 0; seed < 5000; seed++) {
		struct dice dice = dice_seeded(seed);
		char script[sizeof(pipeline)];
		struct rig_stream *client;

		memcpy(script, pipeline, sizeof(script));
		for (unsigned i = 0; i < 3; i++)
			script[dice_roll(&dice, sizeof(script))] =
				pipeline[dice_roll(&dice, sizeof(script))];
		client = send_cut(*state, bytes_of(script, sizeof(script)), 1 + seed % 97, 41);
		if (!client->is_gone)
			stream_ended(&client->stream);
		rig_settle(*state);
		assert_true(client->is_gone);
		assert_in_range(status_of(rig_take(client)), 200, 505);
	}
}

static void the_date_follows_the_wall_clock_both_ways(void **state)
{
	struct rig *rig = *state;

	assert_contains(fetch(rig, "broken"), "\r\nDate: " RIG_START_DATE "\r\n");
	rig_advance(rig, NS_PER_S);
	assert_contains(fetch(rig, GET("/healthz")), "Date: Tue, 14 Nov 2023 22:13:21 GMT");
	rig->boot_wall_s -= 3600;
	assert_contains(fetch(rig, GET("/healthz")), "Date: Tue, 14 Nov 2023 21:13:21 GMT");
}

int run_framing_cases(void)
{
	const struct CMUnitTest framing[] = {
		rig_test(a_pipeline_is_answered_the_same_however_it_is_cut),
		rig_test(a_broken_request_gets_its_cause_however_it_is_cut),
		rig_test(each_limit_is_exact),
		rig_test(the_largest_body_may_come_a_byte_to_a_chunk),
		rig_test(a_body_is_invited_once_and_in_its_turn),
		rig_test(memory_follows_what_came_and_is_all_given_back),
		rig_test(a_dribbled_request_is_timed_out_from_its_first_byte),
		rig_test(a_request_that_the_client_cuts_short_is_not_carried_out),
		rig_test(a_client_that_does_not_read_is_paused_and_loses_nothing),
		rig_test(damaged_input_gets_responses_or_a_close_and_leaks_nothing),
		rig_test(the_date_follows_the_wall_clock_both_ways),
	};

	return cmocka_run_group_tests(framing, NULL, NULL);
}
