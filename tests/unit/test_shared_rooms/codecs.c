/* The line protocol, RESP and HTTP. */
#include "tests/unit/support/fake_link.h"
#include "tests/unit/support/pipeline.h"
#include "tests/unit/support/probe.h"
#include "tests/unit/support/unit.h"
#include "tests/unit/test_shared_rooms/groups.h"

#define HEAD(request) request " HTTP/1.1\r\nHost: localhost\r\n"
#define BARE(request) HEAD(request) "\r\n"
#define BODY "Content-Length: 2\r\n\r\nhi"
#define CHUNKS "Transfer-Encoding: chunked\r\n\r\n1\r\nh\r\n1\r\no\r\n0\r\n\r\n"
#define POST HEAD("POST /rooms/s") BODY

#define LIST(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* Sends a request, which must get no reply yet. */
static struct rig_stream *ask(struct rig *rig, enum rig_listener listener, const char *request)
{
	struct rig_stream *client = rig_connect(rig, 1, listener, true);

	assert_string_equal(rig_say(rig, client, request), "");
	return client;
}

static void lines_get_the_same_replies(void **state UNUSED)
{
	char too_long[2 * KIB] = "";

	memset(too_long, 'x', sizeof(too_long) - 2);
	too_long[sizeof(too_long) - 2] = '\n';
	pipeline_check(&(struct pipeline){
		RIG_CHAT_TCP,
		.requests = LIST("a\n", "b\n", "//c\n", too_long, "/join sa\n", "/join sb\n",
				 "/join local\n", "/leave\n", "/history 3\n", "/history 50\n",
				 "/who\n", "/nick ann\n", "/what\n"),
		.endings = LIST("/quit\n", "unfinished"),
	});
}

static void commands_get_the_same_replies(void **state UNUSED)
{
	pipeline_check(&(struct pipeline){
		RIG_RESP_TCP,
		.requests = LIST("PUBLISH sa a\n", "*3\r\n$7\r\nPUBLISH\r\n$2\r\nsb\r\n$1\r\nb\r\n",
				 "SPUBLISH sa c\n", "PUBLISH local d\n", "PUBLISH sa\n",
				 "PUBLISH '' e\n", "SET sa f\n", "SET sb g EX 9\n", "SET local h\n",
				 "SET sa i EX x\n", "GET sa\n", "GET sb\n", "DEL sa local sb sa\n",
				 "SUBSCRIBE sx quiet sy sx\n", "PSUBSCRIBE sz* q*\n",
				 "SSUBSCRIBE sx sy\n", "PUBSUB NUMSUB sx quiet\n", "HELLO 3\n",
				 "RESET\n", "RESET\n", "PING\n", "WHAT\n", "\n"),
		.endings = LIST("QUIT\n", "*1\r\n?", "PUBLISH sa 'open\n", "Host: a\n"),
	});
}

static void requests_get_the_same_responses(void **state UNUSED)
{
	pipeline_check(&(struct pipeline){
		RIG_HTTP_TCP,
		.requests = LIST(HEAD("POST /rooms/sa") BODY, HEAD("POST /rooms/sb") CHUNKS,
				 HEAD("POST /rooms/local") BODY, HEAD("POST /rooms/s%zz") BODY,
				 HEAD("POST /rooms/") BODY, HEAD("PUT /rooms/sa/last") CHUNKS,
				 HEAD("POST /rooms/sa") "Origin: http://foreign\r\n" BODY,
				 HEAD("PUT /rooms/sa/last?lifetime_ms=0") BODY,
				 BARE("GET /rooms/sa/last"), BARE("DELETE /rooms/sa/last"),
				 BARE("GET /rooms/sb/messages"), BARE("GET /rooms/sa/members"),
				 HEAD("POST /echo") CHUNKS, BARE("GET /nowhere")),
		.endings = LIST(HEAD("POST /rooms/sa") "Connection: close\r\n" BODY,
				HEAD("GET /rooms/sa/last") "Connection: close\r\n\r\n",
				BARE("GET /rooms/sa?after=last"), HEAD("POST /rooms/sa"),
				HEAD("POST /rooms/sa") "Content-Length: 9999\r\n\r\n", "?\r\n"),
	});
}

static void pipelined_publishes_do_not_wait_for_each_other(void **state)
{
	struct rig_stream *clients[] = {
		ask(*state, RIG_RESP_TCP, "PUBLISH s a\nPUBLISH s b\nSPUBLISH s c\nSET s d EX 9\n"),
		ask(*state, RIG_HTTP_TCP, POST POST HEAD("PUT /rooms/s/last") BODY POST),
	};

	for (size_t i = 0; i < ARRAY_SIZE(clients); i++)
		assert_null(clients[i]->stream.input);
	fake_link_serve();
	assert_int_equal(fake_link.stored, 6);
}

static void each_refusal_has_its_terms(void **state)
{
	static const struct {
		enum refusal refusal;
		const char *resp, *http;
	} rows[] = {
		{ REFUSAL_CLUSTER_QUEUE, "-TRYAGAIN ", "\r\nRetry-After: 1\r\n" },
		{ REFUSAL_CLUSTER_DOWN, "-TRYAGAIN ", " 503 Service Unavailable" },
		{ REFUSAL_CLUSTER_UNSURE, "-UNSURE ", " 504 Gateway Timeout" },
		{ REFUSAL_CLUSTER_TOO_LARGE, "-ERR ", " 413 Content Too Large" },
		{ REFUSAL_CLUSTER_FULL, "-OOM ", " 507 Insufficient Storage" },
		{ REFUSAL_CLUSTER_VALUES_FULL, "-NOTKEPT ", " 507 Insufficient Storage" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		struct rig_stream *redis = ask(*state, RIG_RESP_TCP, "SET s a\n");
		struct rig_stream *web = ask(*state, RIG_HTTP_TCP, POST);

		while (fake_link_answer(DESK_WRITER, rows[i].refusal))
			continue;
		assert_contains(rig_take(redis), rows[i].resp);
		assert_contains(rig_take(web), rows[i].http);
	}
}

static void a_del_that_fails_gives_no_count(void **state)
{
	struct rig_stream *client = ask(*state, RIG_RESP_TCP, "DEL sa sb\nDEL sa sb\n");

	fake_link_store("sa", "a", true);
	fake_link_answer(DESK_VALUES, REFUSAL_CLUSTER_DOWN);
	fake_link_answer(DESK_VALUES, REFUSAL_CLUSTER_DOWN);
	assert_contains(rig_take(client), "-TRYAGAIN ");
	fake_link_answer(DESK_VALUES, REFUSAL_NONE);
	fake_link_answer(DESK_VALUES, REFUSAL_CLUSTER_DOWN);
	assert_contains(rig_take(client), "-UNSURE ");
}

static void an_invitation_and_a_refused_rate_follow_earlier_receipts(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *client;

	rig->settings.publish_rate = 1;
	client = ask(
		rig, RIG_HTTP_TCP,
		POST POST HEAD("POST /echo") "Expect: 100-continue\r\nContent-Length: 2\r\n\r\n");
	fake_link_serve();
	assert_memory_equal(client->received, "HTTP/1.1 200 ", strlen("HTTP/1.1 200 "));
	assert_contains(strstr(client->received, "HTTP/1.1 429 "), "HTTP/1.1 100 Continue");
	assert_int_equal(rig_count(rig, refused_publish_rate), 1);
	assert_contains(rig_say(rig, client, "hi"), "\r\n\r\nhi");
}

static void a_client_that_waits_is_neither_silent_nor_stalled(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *publisher, *asker, *web;

	rig->settings.idle_ns = rig->settings.request_ns = NS_PER_S;
	publisher = ask(rig, RIG_RESP_TCP, "PUBLISH s a\n");
	asker = ask(rig, RIG_RESP_TCP, "GET s\n");
	web = ask(rig, RIG_HTTP_TCP, POST BARE("GET /healthz"));
	rig_advance(rig, 15 * NS_PER_S);
	fake_link_serve();
	assert_string_equal(rig_take(publisher), ":0\r\n");
	assert_string_equal(rig_take(asker), "$-1\r\n");
	assert_contains(rig_take(web), "\r\n\r\nok");
	rig_advance(rig, 3 * NS_PER_S);
	assert_int_equal(rig_count(rig, closed_idle), 3);
}

static void a_drain_waits_for_receipts(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *client = ask(rig, RIG_HTTP_TCP, POST);

	drain_begin(rig_shard(rig, 1), rig->now_ns, rig->now_ns);
	rig_advance(rig, 3 * NS_PER_S);
	fake_link_serve();
	assert_contains(rig_take(client), "HTTP/1.1 200 ");
	assert_int_equal(rig_count(rig, closed_drained), 1);
}

static void a_farewell_does_not_pass_for_a_refusal(void **state)
{
	struct rig_stream *redis = ask(*state, RIG_RESP_TCP, "PUBLISH s a\n");
	struct rig_stream *web = ask(*state, RIG_HTTP_TCP, POST HEAD("GET /"));

	session_close(probe_session(*state, redis), CLOSE_KICKED);
	session_close(probe_session(*state, web), CLOSE_SHUTDOWN);
	rig_settle(*state);
	assert_contains(rig_take(redis), "-UNSURE closing: ");
	assert_string_equal(rig_take(web), "");
}

static void every_member_is_told_of_lost_news(void **state)
{
	struct rig_stream *line = rig_connect(*state, 0, RIG_CHAT_TCP, true);
	struct rig_stream *redis = ask(*state, RIG_RESP_TCP, "PSUBSCRIBE *\n");
	struct rig_stream *events = ask(*state, RIG_HTTP_TCP, BARE("GET /rooms/s"));

	rig_say(*state, line, "/join s\n");
	fake_link_serve();
	fake_link_lose_log();
	assert_contains(rig_take(line), "! closing: gap");
	assert_contains(rig_take(redis), "-ERR closing: gap");
	assert_contains(rig_take(events), "\"retry\":true");
}

int run_codec_tests(void)
{
	const struct CMUnitTest codecs[] = {
		cmocka_unit_test(lines_get_the_same_replies),
		cmocka_unit_test(commands_get_the_same_replies),
		cmocka_unit_test(requests_get_the_same_responses),
		fake_link_test(pipelined_publishes_do_not_wait_for_each_other),
		fake_link_test(each_refusal_has_its_terms),
		fake_link_test(a_del_that_fails_gives_no_count),
		fake_link_test(an_invitation_and_a_refused_rate_follow_earlier_receipts),
		fake_link_test(a_client_that_waits_is_neither_silent_nor_stalled),
		fake_link_test(a_drain_waits_for_receipts),
		fake_link_test(a_farewell_does_not_pass_for_a_refusal),
		fake_link_test(every_member_is_told_of_lost_news),
	};

	return cmocka_run_group_tests(codecs, NULL, NULL);
}
