/* Routes, publishing, last values and listings. */
#include <jansson.h>

#include "tests/unit/test_http/visitor.h"

static json_t *parse(const char *response)
{
	json_t *body = json_loads(body_of(response), JSON_ALLOW_NUL, NULL);

	assert_int_equal(status_of(response), 200);
	assert_non_null(body);
	return body;
}

static const char *text_at(const json_t *page, size_t index, const char *key)
{
	return json_string_value(
		json_object_get(json_array_get(json_object_get(page, "messages"), index), key));
}

static void a_request_that_fits_no_route_is_told_why_and_may_go_on(void **state)
{
	static const struct {
		const char *request, *part;
		int status;
	} cases[] = {
		{ GET("/healthz/"), "nothing at this path", 404 },
		{ GET("/rooms/a/b"), "nothing at this path", 404 },
		{ GET("/rooms/a/last"), "no last value", 404 },
		{ SEND("POST", "/healthz", 0, ""), "Allow: GET, HEAD, OPTIONS\r\n", 405 },
		{ SEND("PATCH", "/rooms/a/last", 1, "x"), "DELETE, GET, HEAD, PUT, OPTIONS", 405 },
		{ SEND("OPTIONS", "/rooms/a", 0, ""), "Allow: GET, HEAD, POST, OPTIONS\r\n", 204 },
		{ GET("/rooms//members"), "1 to 256 bytes", 400 },
		{ GET("/rooms/a%2/members"), "two hex digits", 400 },
		{ GET("/rooms/a?after=yesterday"), "after takes", 400 },
		{ GET("/rooms/a/messages?after="), "after takes", 400 },
		{ GET("/rooms/a?delivery=some"), "all or latest", 400 },
		{ SEND("PUT", "/rooms/a/last?lifetime_ms=1s", 0, ""), "lifetime_ms", 400 },
		{ "GET /rooms/a HTTP/1.1\r\n" HOST "Accept: text/html\r\n\r\n", "event-stream",
		  406 },
	};
	struct rig_stream *client = visit(*state);

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const char *response = rig_say(*state, client, cases[i].request);

		assert_contains(response, cases[i].part);
		assert_int_equal(status_of(response), cases[i].status);
	}
}

static void a_name_is_one_decoded_segment_of_up_to_256_bytes(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *member;

	visit(rig);
	member = rig_connect(rig, 1, RIG_CHAT_TCP, true);
	rig_say(rig, member, "/nick \"b\\b\"\n/join a/b +\xc3\xa9\n");
	fetch(rig, SEND("POST", "/rooms/a%2fb%20+%C3%A9", 2, "hi"));
	assert_contains(rig_take(member), ": hi\n");
	assert_string_equal(body_of(fetch(rig, GET("/rooms/a%2Fb%20%2B%c3%a9/members"))),
			    "{\"members\":[{\"name\":\"\\\"b\\\\b\\\"\",\"session\":\"2\","
			    "\"vouched\":false}],\"count\":1}\n");
	assert_int_equal(status_of(fetch_formatted(rig, GET("/rooms/%0256d/members"), 0)), 200);
	assert_int_equal(status_of(fetch_formatted(rig, GET("/rooms/%0257d/members"), 0)), 400);
}

static void pipelined_publishes_are_one_batch_and_answered_in_order(void **state)
{
	static const char *const in_order[] = { "-1\"}", "-2\"}", "\r\nok", "-3\"}", "\r\n\r\nd" };
	struct rig *rig = *state;
	const char *rest =
		fetch(rig, SEND("POST", "/rooms/a", 1, "a") SEND("POST", "/rooms/a", 1, "b")
				   GET("/healthz") SEND("PUT", "/rooms/a/last", 1, "d")
					   GET("/rooms/a/last"));

	for (size_t i = 0; i < ARRAY_SIZE(in_order); i++) {
		assert_contains(rest, in_order[i]);
		rest = strstr(rest, in_order[i]);
	}
	assert_int_equal(rig_count(rig, batches_published), 2);
}

static void a_publish_is_answered_before_its_connection_closes(void **state)
{
	const char *response =
		fetch(*state, "POST /rooms/a HTTP/1.0\r\nContent-Length: 1\r\n\r\nx");

	assert_contains(response, "Connection: close\r\n");
	assert_contains(response, "-1\"}\n");
}

static void a_last_value_is_kept_until_it_is_deleted_or_expires(void **state)
{
	struct rig *rig = *state;
	struct position_text position =
		position_in(fetch(rig, SEND("PUT", "/rooms/a/last", 1, "x")));
	const char *response = fetch(rig, GET("/rooms/a/last"));

	assert_contains(response, position.text);
	assert_string_equal(body_of(response), "x");
	assert_int_equal(status_of(fetch(rig, SEND("DELETE", "/rooms/a/last", 0, ""))), 204);
	assert_int_equal(status_of(fetch(rig, SEND("DELETE", "/rooms/a/last", 0, ""))), 404);
	fetch(rig, SEND("PUT", "/rooms/a/last?lifetime_ms=100", 1, "y"));
	rig_advance(rig, 99 * NS_PER_MS);
	assert_string_equal(body_of(fetch(rig, GET("/rooms/a/last"))), "y");
	rig_advance(rig, 2 * NS_PER_MS);
	assert_int_equal(status_of(fetch(rig, GET("/rooms/a/last"))), 404);
}

static void a_limit_of_the_server_is_a_503_that_names_it(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *client;

	rig->settings.rooms = 1;
	client = visit(rig);
	rig_say(rig, client, SEND("POST", "/rooms/a", 0, ""));
	assert_contains(rig_say(rig, client, SEND("POST", "/rooms/b", 0, "")), "limits.rooms");
	assert_int_equal(status_of(rig_say(rig, client, GET("/rooms/b"))), 503);
	assert_true(client->is_gone);
}

static void history_is_text_or_base64_and_tells_of_a_gap(void **state)
{
	struct rig *rig = *state;
	struct position_text first, second;
	json_t *page;

	rig->settings.room_defaults.history_messages = 2;
	assert_string_equal(body_of(fetch(rig, GET("/rooms/a/messages?after=0000000000000001-1"))),
			    "{\"gap\":true,\"messages\":[],\"position\":null,\"more\":false}\n");
	first = position_in(fetch(rig, SEND("POST", "/rooms/a", 1, "1")));
	second = position_in(fetch(rig, SEND("POST", "/rooms/a", 1, "2")));
	fetch(rig, SEND("POST", "/rooms/a", 7, "\"\\\n\x01\xc3\xa9/")
			   SEND("POST", "/rooms/a", 1, "\xff"));
	page = parse(fetch_formatted(rig, GET("/rooms/a/messages?after=%s"), second.text));
	assert_true(json_is_false(json_object_get(page, "gap")));
	assert_string_equal(text_at(page, 0, "text"), "\"\\\n\x01\xc3\xa9/");
	assert_string_equal(text_at(page, 1, "base64"), "/w==");
	json_decref(page);
	assert_contains(fetch_formatted(rig, GET("/rooms/a/messages?after=%s"), first.text),
			"{\"gap\":true,\"messages\":[{");
}

static void a_long_history_comes_in_pages_with_no_hole(void **state)
{
	struct rig *rig = *state;
	size_t seen = 0, pages = 1;
	json_t *page;

	for (unsigned i = 0; i < 30; i++)
		fetch_formatted(rig, SEND("POST", "/rooms/a", 100000, "%-100000u"), i);
	for (page = parse(fetch(rig, GET("/rooms/a/messages")));; pages++) {
		json_t *before = page;

		for (size_t i = 0; text_at(page, i, "text"); i++)
			assert_int_equal(strtoul(text_at(page, i, "text"), NULL, 10), seen++);
		if (json_is_false(json_object_get(page, "more")))
			break;
		page = parse(fetch_formatted(rig, GET("/rooms/a/messages?after=%s"),
					     json_string_value(json_object_get(page, "position"))));
		json_decref(before);
	}
	json_decref(page);
	assert_int_equal(seen, 30);
	assert_int_equal(pages, 3);
}

static void costly_listings_are_spread_over_turns(void **state)
{
	static const char two[] = "HEAD /rooms/a/messages HTTP/1.1\r\n" HOST "\r\n" GET("/healthz");
	struct rig *rig = *state;
	struct rig_stream *client = visit(rig);

	fetch_formatted(rig, SEND("POST", "/rooms/a", 1048576, "%1048576s"), "");
	stream_received(&client->stream, bytes_of_text(two));
	assert_int_equal(rig_count(rig, http_requests), 2);
	rig_settle(rig);
	assert_contains(rig_take(client), "\r\n\r\nok");
}

static void a_crowd_with_the_longest_names_is_listed_in_part(void **state)
{
	struct rig *rig = *state;
	char opening[] =
		"/nick \\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\"
		"\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\\n/join a\n";
	json_t *body;

	visit(rig);
	for (unsigned i = 0; i < 1001; i++)
		rig_say(rig, rig_connect(rig, i % 2, RIG_CHAT_TCP, true), opening);
	body = parse(fetch(rig, GET("/rooms/a/members")));
	assert_int_equal(json_array_size(json_object_get(body, "members")), 1000);
	assert_int_equal(json_integer_value(json_object_get(body, "count")), 1001);
	json_decref(body);
}

int run_room_cases(void)
{
	const struct CMUnitTest rooms[] = {
		rig_test(a_request_that_fits_no_route_is_told_why_and_may_go_on),
		rig_test(a_name_is_one_decoded_segment_of_up_to_256_bytes),
		rig_test(pipelined_publishes_are_one_batch_and_answered_in_order),
		rig_test(a_publish_is_answered_before_its_connection_closes),
		rig_test(a_last_value_is_kept_until_it_is_deleted_or_expires),
		rig_test(a_limit_of_the_server_is_a_503_that_names_it),
		rig_test(history_is_text_or_base64_and_tells_of_a_gap),
		rig_test(a_long_history_comes_in_pages_with_no_hole),
		rig_test(costly_listings_are_spread_over_turns),
		rig_test(a_crowd_with_the_longest_names_is_listed_in_part),
	};

	return cmocka_run_group_tests(rooms, NULL, NULL);
}
