/* Origins, who is local, and the client's address. */
#include "proto/http/trust.h"

#include <stdio.h>

#include "control/config/lists.h"
#include "proto/http/parser.h"
#include "tests/unit/test_http/visitor.h"

#define LISTED "Origin: https://app.example\r\n"
#define FOREIGN "Origin: https://app.example.evil\r\n"
#define ALLOWED "Access-Control-Allow-Origin: https://app.example\r\n"

static void list_origins(struct rig *rig, const char *text)
{
	assert_int_equal(lists_parse_origins(text, &rig->settings.origins), 0);
}

static const char *ask(struct rig *rig, const char *line, const char *headers)
{
	return fetch_formatted(rig, "%s HTTP/1.1\r\n" HOST "%s\r\n", line, headers);
}

static void each_request_on_a_connection_is_judged_for_being_local(void **state)
{
	static const struct {
		const char *headers;
		int status;
	} cases[] = {
		{ "Host: 127.0.0.1:9080\r\n", 200 },
		{ "Host: example.com\r\n", 403 },
		{ "Host: [::1]:9080\r\n", 200 },
		{ "Host: localhost.example.com\r\n", 403 },
		{ "Host: app.LOCALHOST:1\r\n", 200 },
		{ "Host: 127.0.0.1.example.com\r\n", 403 },
		{ "Host: notlocalhost\r\n", 403 },
		{ "Host:\r\n", 403 },
		{ HOST "X-Forwarded-For: 127.0.0.1\r\n", 403 },
		{ HOST "forwarded: for=127.0.0.1\r\n", 403 },
		{ HOST "X-Real-IP:\r\n", 403 },
		{ HOST "Origin: http://localhost\r\n", 200 },
		{ HOST "Origin: http://localhost:3000\r\n", 403 },
		{ HOST "Origin: null\r\n", 403 },
		{ "Host: example.com\r\nOrigin: http://example.com\r\n", 403 },
		{ HOST LISTED, 200 },
	};
	struct rig *rig = *state;
	struct rig_stream *client;

	rig->listeners[RIG_HTTP_TCP].anonymous = ANONYMOUS_LOCAL;
	list_origins(rig, "https://app.example");
	client = visit(rig);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char request[256];

		snprintf(request, sizeof(request), "POST /rooms/a HTTP/1.1\r\n%s\r\n",
			 cases[i].headers);
		if (status_of(rig_say(rig, client, request)) != cases[i].status)
			fail_msg("%s should give %d", request, cases[i].status);
	}
	client = rig_connect(rig, 0, RIG_HTTP_TCP, false);
	assert_contains(rig_say(rig, client, GET("/rooms/a/messages")), "auth.anonymous");
	assert_int_equal(status_of(rig_say(rig, client, GET("/healthz"))), 200);
}

static void a_listed_origin_may_read_every_kind_of_response(void **state)
{
	struct rig *rig = *state;
	const char *preflight;

	list_origins(rig, "http://other.example, https://app.example");
	assert_contains(ask(rig, "POST /rooms/a", LISTED), ALLOWED);
	assert_contains(ask(rig, "GET /rooms/a", LISTED), ALLOWED);
	assert_contains(ask(rig, "GET /rooms/a/last", LISTED), ALLOWED);
	assert_contains(ask(rig, "POST /echo", LISTED "Content-Length: 9999999\r\n"), ALLOWED);
	assert_contains(ask(rig, "GET /healthz", ""), "Vary: Origin\r\n");
	preflight = ask(rig, "OPTIONS /rooms/a/last", LISTED);
	assert_int_equal(status_of(preflight), 204);
	assert_contains(preflight, ALLOWED);
	assert_contains(preflight, "Access-Control-Allow-Methods: DELETE, GET, HEAD, PUT, OPTIONS");
}

static void a_foreign_origin_changes_and_learns_nothing(void **state)
{
	static const char *const refused[] = { "POST /rooms/a", "GET /rooms/a", "POST /echo",
					       "GET /rooms/a/messages", "OPTIONS /rooms/a" };
	struct rig *rig = *state;

	list_origins(rig, "https://app.example");
	for (size_t i = 0; i < ARRAY_SIZE(refused); i++)
		assert_contains(ask(rig, refused[i], FOREIGN), "http.origins");
	assert_null(strstr(ask(rig, "GET /healthz", FOREIGN), "Access-Control"));
	assert_int_equal(rig_count(rig, http_foreign_origins), ARRAY_SIZE(refused));
	assert_int_equal(rig_count(rig, messages_published) + rig_count(rig, joins), 0);
	assert_int_equal(status_of(ask(rig, "POST /rooms/a",
				       FOREIGN "X-Forwarded-Host: app.example.evil\r\n")),
			 200);
	list_origins(rig, "*");
	assert_contains(ask(rig, "POST /rooms/a", FOREIGN), "Access-Control-Allow-Origin: *\r\n");
}

static void lists_take_only_what_could_match(void **state)
{
	static const char *const origins[] = { "example.com", "https://example.com/", "https://",
					       "https://*.example.com", "null" };
	static const char *const prefixes[] = { "10.0.0.0/33", "::/129", "10.0.0.0/", "proxy",
						"/8" };
	struct settings *settings = &((struct rig *)*state)->settings;

	for (size_t i = 0; i < ARRAY_SIZE(origins); i++)
		assert_true(lists_parse_origins(origins[i], &settings->origins) < 0);
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		assert_true(lists_parse_prefixes(prefixes[i], &settings->trusted_proxies) < 0);
}

static struct address_text client_of(struct rig *rig, const char *peer, const char *hops)
{
	struct http_request request = { .stream = &visit(rig)->stream };
	struct http_parser parser;
	char head[256];
	struct ip client;

	snprintf(head, sizeof(head), "GET / HTTP/1.0\r\nX-Forwarded-For: %s\r\n\r\n", hops);
	assert_int_equal(ip_parse(peer, &request.stream->client.ip), 0);
	http_parser_init(&parser, 0);
	assert_true(http_parse_head(&parser, bytes_of_text(head)));
	assert_true(http_parser_describe(&parser, &request));
	client = http_client_address(&request);
	return ip_text(&client);
}

static void the_client_is_the_nearest_hop_that_is_not_trusted(void **state)
{
	static const struct {
		const char *peer, *hops, *client;
	} cases[] = {
		{ "192.0.2.1", "198.51.100.1", "192.0.2.1" },
		{ "10.128.0.1", "198.51.100.1", "10.128.0.1" },
		{ "10.127.0.1", "198.51.100.1", "198.51.100.1" },
		{ "::1", "203.0.113.9, 198.51.100.1:4711 ,10.0.0.2", "198.51.100.1" },
		{ "::1", "203.0.113.9\r\nX-Forwarded-For: [2001:db8::1]:1", "2001:db8::1" },
		{ "::1", "2001:db8::2", "2001:db8::2" },
		{ "::1", "10.0.0.3, 10.0.0.2", "10.0.0.3" },
		{ "::1", "203.0.113.9, unknown, 10.0.0.2", "10.0.0.2" },
		{ "::1", "203.0.113.9, unknown", "::1" },
		{ "::1", "", "::1" },
	};
	struct rig *rig = *state;

	assert_int_equal(lists_parse_prefixes("10.0.0.0/9 ::1", &rig->settings.trusted_proxies), 0);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct address_text client = client_of(rig, cases[i].peer, cases[i].hops);

		assert_string_equal(client.text, cases[i].client);
	}
}

int run_trust_cases(void)
{
	const struct CMUnitTest trust[] = {
		rig_test(each_request_on_a_connection_is_judged_for_being_local),
		rig_test(a_listed_origin_may_read_every_kind_of_response),
		rig_test(a_foreign_origin_changes_and_learns_nothing),
		rig_test(lists_take_only_what_could_match),
		rig_test(the_client_is_the_nearest_hop_that_is_not_trusted),
	};

	return cmocka_run_group_tests(trust, NULL, NULL);
}
