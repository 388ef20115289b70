/* The opening handshake. */
#include <stdio.h>

#include "tests/unit/support/unit.h"
#include "tests/unit/test_websocket/client.h"

#define GOOD UPGRADE VERSION_13 KEY
#define OFFER "Sec-WebSocket-Protocol: "
#define ACCEPTED \
	"HTTP/1.1 101 Switching Protocols\r\n" UPGRADE \
	"Sec-WebSocket-Accept: s3pPLMBiTxaQ9kYGzzhZRbK+xOo=\r\n"

static const char *shake(struct rig *rig, const char *line, const char *headers)
{
	char request[1024];

	snprintf(request, sizeof(request), "%s\r\nHost: localhost\r\n%s\r\n", line, headers);
	return rig_say(rig, rig_connect(rig, 0, RIG_HTTP_TCP, true), request);
}

static void offers_are_chosen_from_or_declined(void **state)
{
	static const struct {
		const char *line, *headers, *answer;
	} cases[] = {
		{ "GET /echo HTTP/1.1", GOOD, ACCEPTED "\r\n" },
		/* As Firefox and some proxies put it. */
		{ "GET /echo HTTP/1.1",
		  "connection: keep-alive, upgrade\r\nUPGRADE: WebSocket\r\n" VERSION_13 KEY,
		  ACCEPTED "\r\n" },
		{ "GET /echo HTTP/1.1",
		  GOOD "Sec-WebSocket-Extensions: permessage-deflate; client_max_window_bits\r\n",
		  ACCEPTED "\r\n" },
		{ "GET /rooms/a HTTP/1.1", GOOD OFFER "not a token, , game , b\r\n",
		  ACCEPTED OFFER "game\r\n\r\n" },
		{ "GET /ws HTTP/1.1", GOOD OFFER "yodel.v2\r\n" OFFER "x,yodel.v1\r\n",
		  ACCEPTED OFFER "yodel.v1\r\n\r\n" },
		{ "GET /ws HTTP/1.1", GOOD OFFER "YODEL.V1\r\n", ACCEPTED "\r\n" },
	};
	struct rig *rig = *state;

	rig_start(rig, 1);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_contains(shake(rig, cases[i].line, cases[i].headers), cases[i].answer);
	assert_int_equal(rig_count(rig, websocket_opened), ARRAY_SIZE(cases));
}

static void a_bad_handshake_is_told_why(void **state)
{
	static const struct {
		const char *line, *headers, *status, *cause;
	} cases[] = {
		{ "GET /ws HTTP/1.1", VERSION_13 KEY, " 426 ", "Upgrade: websocket" },
		{ "GET /ws HTTP/1.0", GOOD, " 400 ", "HTTP/1.1;" },
		{ "POST /ws HTTP/1.1", GOOD, " 405 ", "Allow: GET" },
		{ "HEAD /ws HTTP/1.1", GOOD, " 405 ", "Allow: GET" },
		{ "GET /ws HTTP/1.1", "Upgrade: websocket\r\n" VERSION_13 KEY, " 400 ",
		  "Connection: Upgrade" },
		{ "GET /ws HTTP/1.1", UPGRADE KEY, " 426 ", VERSION_13 },
		{ "GET /ws HTTP/1.1", UPGRADE KEY "Sec-WebSocket-Version: 8\r\n", " 426 ",
		  VERSION_13 },
		{ "GET /ws HTTP/1.1", UPGRADE VERSION_13, " 400 ", "Sec-WebSocket-Key" },
		{ "GET /ws HTTP/1.1", GOOD KEY, " 400 ", "one Sec-WebSocket-Key" },
		{ "GET /ws HTTP/1.1",
		  UPGRADE VERSION_13 "Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQAA\r\n", " 400 ",
		  "16 bytes" },
		{ "GET /ws HTTP/1.1",
		  UPGRADE VERSION_13 "Sec-WebSocket-Key: dGhlIHNhbXBs*SBub25jZQ==\r\n", " 400 ",
		  "base64" },
		{ "GET /echo HTTP/1.1", GOOD "Origin: https://other.example\r\n", " 403 ",
		  "http.origins" },
		{ "GET /ws HTTP/1.1", GOOD "Origin: null\r\n", " 403 ", "http.origins" },
		{ "GET /rooms/a?binary=10 HTTP/1.1", GOOD, " 400 ", "binary takes" },
		{ "GET /rooms/a?after=yesterday HTTP/1.1", GOOD, " 400 ", "after takes" },
		{ "GET /rooms/a?delivery=some HTTP/1.1", GOOD, " 400 ", "delivery takes" },
	};
	struct rig *rig = *state;

	rig_start(rig, 1);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const char *answer = shake(rig, cases[i].line, cases[i].headers);

		assert_contains(answer, cases[i].status);
		assert_contains(answer, cases[i].cause);
	}
	assert_int_equal(rig_count(rig, websocket_opened), 0);
}

static void a_stranger_may_echo_but_not_use_rooms(void **state)
{
	struct rig *rig = *state;

	rig->listeners[RIG_HTTP_TCP].anonymous = ANONYMOUS_NONE;
	rig_start(rig, 1);
	assert_contains(shake(rig, "GET /rooms/a HTTP/1.1", GOOD), "auth.anonymous");
	assert_string_equal(client_ask(rig, client_open(rig, 0, "/echo"), "hi"), "hi\n");
	assert_contains(
		client_ask(rig, client_open(rig, 0, "/ws"), "{'type':'join','id':1,'room':'a'}"),
		"{'type':'error','id':1,'code':'denied'");
}

int run_handshake_tests(void)
{
	const struct CMUnitTest handshake[] = {
		rig_test(offers_are_chosen_from_or_declined),
		rig_test(a_bad_handshake_is_told_why),
		rig_test(a_stranger_may_echo_but_not_use_rooms),
	};

	return cmocka_run_group_tests(handshake, NULL, NULL);
}
