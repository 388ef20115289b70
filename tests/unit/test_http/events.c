/* Server-sent events. */
#include "tests/unit/test_http/visitor.h"

/* Of the first room that the rig makes. */
#define EPOCH "00000000000003e8-"

static struct rig_stream *follow(struct rig *rig, const char *request)
{
	struct rig_stream *follower;

	visit(rig);
	follower = rig_connect(rig, 1, RIG_HTTP_TCP, true);
	assert_contains(rig_say(rig, follower, request), "Content-Type: text/event-stream\r\n");
	return follower;
}

static void post(struct rig *rig, const char *text)
{
	const char *response = fetch_formatted(
		rig, "POST /rooms/a HTTP/1.0\r\nContent-Length: %zu\r\n\r\n%s", strlen(text), text);

	assert_int_equal(status_of(response), 200);
}

static void no_message_can_forge_an_event(void **state)
{
	static const struct {
		const char *message, *event;
	} cases[] = {
		{ " hi", "id: " EPOCH "1\ndata:  hi\n\n" },
		{ "", "id: " EPOCH "2\ndata: \n\n" },
		{ "\n\nid: 1\n", "id: " EPOCH "3\ndata: \ndata: \ndata: id: 1\ndata: \n\n" },
		{ "a\rb", "id: " EPOCH "4\nevent: base64\ndata: YQ1i\n\n" },
		{ "\xc3", "id: " EPOCH "5\nevent: base64\ndata: ww==\n\n" },
	};
	struct rig_stream *follower = follow(*state, GET("/rooms/a"));

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		post(*state, cases[i].message);
		assert_string_equal(rig_take(follower), cases[i].event);
	}
	assert_int_equal(follower->stream.session.pinned, 0);
}

static void a_stream_starts_where_it_is_asked_to_or_with_a_gap(void **state)
{
	struct rig *rig = *state;

	rig->settings.room_defaults.history_messages = 2;
	post(rig, "1");
	fetch(rig, SEND("PUT", "/rooms/a/last", 1, "2"));
	post(rig, "3");
	assert_string_equal(body_of(fetch(rig, GET("/rooms/a"))), "id: " EPOCH "3\n\n");
	assert_string_equal(body_of(fetch(rig, GET("/rooms/a?x&after=last"))),
			    "id: " EPOCH "1\n\nid: " EPOCH "2\ndata: 2\n\nid: " EPOCH
			    "3\ndata: 3\n\n");
	assert_string_equal(body_of(fetch(rig, "GET /rooms/a?after=last HTTP/1.1\r\n" HOST
					       "Last-Event-ID: " EPOCH "2\r\n\r\n")),
			    "id: " EPOCH "2\n\nid: " EPOCH "3\ndata: 3\n\n");
	assert_string_equal(body_of(fetch(rig, GET("/rooms/a?after=" EPOCH "0"))),
			    "id: " EPOCH "3\nevent: gap\ndata: {\"position\":\"" EPOCH "3\"}\n\n");
}

static void a_stream_follows_earlier_responses_however_it_is_cut(void **state)
{
	static const char script[] = SEND("POST", "/rooms/a", 1, "x") GET("/rooms/a") GET("/echo");

	for (size_t cut = 1; cut < sizeof(script); cut++) {
		struct rig_stream *client = visit(*state);
		const char *second;

		stream_received(&client->stream, bytes_of(script, cut));
		second = strstr(rig_say(*state, client, script + cut), "}\nHTTP/1.1 200 OK");
		assert_non_null(second);
		assert_string_equal(strstr(body_of(second), "\n"), "\n\n");
		assert_int_equal(client->stream.session.pinned, 0);
	}
}

static void a_head_request_joins_nothing(void **state)
{
	struct rig *rig = *state;

	assert_true(follow(rig, "HEAD /rooms/a HTTP/1.1\r\n" HOST "\r\n")->is_gone);
	assert_int_equal(rig_count(rig, joins), 0);
}

static void only_a_silent_stream_gets_heartbeats(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *follower = follow(rig, GET("/rooms/a"));

	rig_advance(rig, 20 * NS_PER_S);
	post(rig, "x");
	rig_advance(rig, 24 * NS_PER_S);
	assert_string_equal(rig_take(follower), "id: " EPOCH "1\ndata: x\n\n");
	for (unsigned i = 0; i < 40; i++) {
		rig_advance(rig, 25 * NS_PER_S);
		assert_string_equal(rig_take(follower), ": heartbeat\n\n");
	}
}

static void a_stalled_stream_gets_the_latest_or_is_told_it_is_slow(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *latest, *all;

	rig->settings.message_bytes = rig->settings.backlog_bytes = KIB;
	latest = follow(rig, GET("/rooms/a?delivery=latest"));
	all = follow(rig, GET("/rooms/a?delivery=all"));
	rig_set_window(latest, 1);
	rig_set_window(all, 0);
	for (unsigned i = 0; i < 100; i++)
		post(rig, "x");
	rig_set_window(latest, SIZE_MAX);
	rig_set_window(all, SIZE_MAX);
	rig_settle(rig);
	assert_string_equal(rig_take(latest),
			    "id: " EPOCH "1\ndata: x\n\nid: " EPOCH "100\ndata: x\n\n");
	assert_contains(rig_take(all), "x\n\nevent: close\ndata: {\"reason\":\"too slow");
	assert_true(all->is_gone && !latest->is_gone);
}

int run_event_cases(void)
{
	const struct CMUnitTest events[] = {
		rig_test(no_message_can_forge_an_event),
		rig_test(a_stream_starts_where_it_is_asked_to_or_with_a_gap),
		rig_test(a_stream_follows_earlier_responses_however_it_is_cut),
		rig_test(a_head_request_joins_nothing),
		rig_test(only_a_silent_stream_gets_heartbeats),
		rig_test(a_stalled_stream_gets_the_latest_or_is_told_it_is_slow),
	};

	return cmocka_run_group_tests(events, NULL, NULL);
}
