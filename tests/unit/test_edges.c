/* Limits of docs/limits.md, each met exactly and then passed by the least amount. The figures are
 * written out, so that a change to a constant fails here until the page is changed too. */
#include <inttypes.h>
#include <stdio.h>

#include "base/log.h"
#include "cluster/arrivals.h"
#include "tests/unit/support/datagram_script.h"
#include "tests/unit/support/probe.h"
#include "tests/unit/support/unit.h"

/* Timers fire within this of their time. */
#define TICK_NS NS_PER_MS

static struct rig_stream *client(struct rig *rig, enum rig_listener listener, const char *opening)
{
	struct rig_stream *stream = rig_connect(rig, 0, listener, true);

	rig_say(rig, stream, opening);
	return stream;
}

static bool is_open(const struct rig_stream *stream)
{
	return !stream->is_gone && stream->stream.session.state == SESSION_OPEN;
}

/* Sends a line of `start` and `len` letters. */
static const char *say_long(struct rig *rig, struct rig_stream *stream, const char *start,
			    size_t len)
{
	rig_say(rig, stream, start);
	rig_say(rig, stream, probe_filler(len));
	return rig_say(rig, stream, "\n");
}

static void assert_closed_after(struct rig *rig, struct rig_stream *stream, uint64_t ns)
{
	rig_advance(rig, ns - TICK_NS);
	assert_true(is_open(stream));
	rig_advance(rig, 2 * TICK_NS);
	assert_false(is_open(stream));
}

static void silence_in_no_room(void **state)
{
	struct rig *rig = *state;

	rig_start(rig, 1);
	assert_closed_after(rig, client(rig, RIG_CHAT_TCP, ""), rig->settings.idle_ns);
	assert_int_equal(rig_count(rig, closed_idle), 1);
}

static void the_time_for_a_request(void **state)
{
	struct rig *rig = *state;

	rig_start(rig, 1);
	assert_closed_after(rig, client(rig, RIG_RESP_TCP, "*1\r\n"), rig->settings.request_ns);
	assert_closed_after(rig, client(rig, RIG_HTTP_TCP, "GET /"), rig->settings.request_ns);
	assert_int_equal(rig_count(rig, closed_stalled), 2);
}

static void the_time_for_a_closing_connection_to_read(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *stream;

	rig_start(rig, 1);
	stream = client(rig, RIG_CHAT_TCP, "");
	rig_set_window(stream, 0);
	rig_say(rig, stream, "/quit\n");
	rig_advance(rig, 60 * NS_PER_S - TICK_NS);
	assert_false(stream->is_gone);
	rig_advance(rig, 2 * TICK_NS);
	assert_true(stream->is_gone);
}

static void the_time_for_a_closed_connection_to_hang_up(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *stream;

	rig_start(rig, 1);
	stream = client(rig, RIG_CHAT_TCP, "");
	stream->lingers = true;
	rig_say(rig, stream, "/quit\n");
	rig_advance(rig, 5 * NS_PER_S - TICK_NS);
	assert_false(stream->is_gone);
	rig_advance(rig, 2 * TICK_NS);
	assert_true(stream->is_gone);
}

static void a_members_name(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *line, *resp;

	rig_start(rig, 1);
	line = client(rig, RIG_CHAT_TCP, "");
	resp = client(rig, RIG_RESP_TCP, "");
	assert_contains(say_long(rig, line, "/nick ", 64), "* you are now");
	assert_contains(say_long(rig, line, "/nick ", 65), "! a name is");
	assert_string_equal(say_long(rig, resp, "CLIENT SETNAME ", 64), "+OK\r\n");
	assert_contains(say_long(rig, resp, "CLIENT SETNAME ", 65), "-ERR");
}

static void a_redis_pattern_and_key(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *resp;

	rig_start(rig, 1);
	resp = client(rig, RIG_RESP_TCP, "");
	assert_string_equal(say_long(rig, resp, "GET ", 256), "$-1\r\n");
	assert_contains(say_long(rig, resp, "GET ", 257), "-ERR");
	assert_contains(say_long(rig, resp, "PSUBSCRIBE ", 257), "-ERR");
	assert_contains(say_long(rig, resp, "PSUBSCRIBE ", 256), "psubscribe");
}

static void an_inline_redis_command(void **state)
{
	const size_t room = 64 * KIB - strlen("PUBLISH r ");
	struct rig *rig = *state;
	struct rig_stream *resp;

	rig_start(rig, 1);
	resp = client(rig, RIG_RESP_TCP, "");
	assert_string_equal(say_long(rig, resp, "PUBLISH r ", room), ":0\r\n");
	rig_say(rig, resp, "PUBLISH r ");
	assert_contains(rig_say(rig, resp, probe_filler(room + 1)), "too big inline request");
}

static void a_command_on_line_chat_however_small_a_message_is(void **state)
{
	const size_t room = 1024 - strlen("/help ");
	struct rig *rig = *state;
	struct rig_stream *line;

	rig->settings.message_bytes = 1;
	rig_start(rig, 1);
	line = client(rig, RIG_CHAT_TCP, "");
	assert_contains(say_long(rig, line, "/help ", room), "* /nick");
	rig_say(rig, line, "/help ");
	assert_contains(rig_say(rig, line, probe_filler(room + 1)), "too large");
}

static void the_listings_of_line_chat(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *asker;
	char room[16];

	rig_start(rig, 1);
	asker = client(rig, RIG_CHAT_TCP, "");
	for (unsigned i = 1; i < 100; i++) {
		snprintf(room, sizeof(room), "%u", i);
		probe_member(rig, 0, room);
	}
	for (unsigned i = 0; i < 100; i++)
		probe_member(rig, 0, "r");
	assert_contains(rig_say(rig, asker, "/who r\n"), "guest-200\n");
	assert_null(strstr(rig_say(rig, asker, "/rooms\n"), "more"));
	probe_member(rig, 0, "r");
	probe_member(rig, 0, "one too many");
	assert_contains(rig_say(rig, asker, "/who r\n"), "guest-200 and 1 more\n");
	assert_contains(rig_say(rig, asker, "/rooms\n"), " and more\n");
}

static void presence_in_a_small_room(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *first;

	rig_start(rig, 1);
	first = client(rig, RIG_CHAT_TCP, "/join r\n");
	for (unsigned members = 2; members <= 100; members++) {
		probe_member(rig, 0, "r");
		assert_contains(rig_take(first), " joined\n");
	}
	probe_member(rig, 0, "r");
	assert_string_equal(rig_take(first), "");
}

static void unread_echoes(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *stream;

	rig_start(rig, 1);
	stream = client(rig, RIG_ECHO_TCP, "");
	rig_set_window(stream, 0);
	rig_say(rig, stream, probe_filler(256 * KIB - 1));
	assert_true(stream_wants_input(&stream->stream));
	rig_say(rig, stream, "x");
	assert_false(stream_wants_input(&stream->stream));
	assert_int_equal(rig_count(rig, echo_pauses), 1);
}

static void the_messages_in_a_rooms_history(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *line;

	rig_start(rig, 1);
	line = client(rig, RIG_CHAT_TCP, "/join r\n/nick ann\noldest\n");
	for (unsigned i = 1; i < rig->settings.room_defaults.history_messages; i++)
		rig_say(rig, line, "x\n");
	assert_contains(rig_say(rig, line, "/history 9999\n"), "oldest");
	rig_say(rig, line, "x\n");
	assert_null(strstr(rig_say(rig, line, "/history 9999\n"), "oldest"));
}

static const char *put_for(struct rig *rig, uint64_t ms)
{
	char request[128];

	snprintf(request, sizeof(request),
		 "PUT /rooms/r/last?lifetime_ms=%" PRIu64 " HTTP/1.1\r\nHost: h\r\n\r\n", ms);
	return rig_say(rig, client(rig, RIG_HTTP_TCP, ""), request);
}

static void a_last_values_lifetime(void **state)
{
	const uint64_t century_ms = UINT64_C(100) * 365 * 24 * 3600 * 1000;
	struct rig *rig = *state;

	rig_start(rig, 1);
	assert_contains(put_for(rig, century_ms), "HTTP/1.1 200");
	assert_contains(put_for(rig, century_ms + 1), "HTTP/1.1 400");
}

static bool takes_subprotocol(struct rig *rig, size_t len)
{
	struct rig_stream *stream = client(rig, RIG_HTTP_TCP,
					   "GET /echo HTTP/1.1\r\nHost: h\r\nUpgrade: websocket\r\n"
					   "Connection: Upgrade\r\nSec-WebSocket-Version: 13\r\n"
					   "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n"
					   "Sec-WebSocket-Protocol: ");

	rig_say(rig, stream, probe_filler(len));
	return strstr(rig_say(rig, stream, "\r\n\r\n"), "Sec-WebSocket-Protocol: x");
}

static void a_subprotocols_name(void **state)
{
	rig_start(*state, 1);
	assert_true(takes_subprotocol(*state, 255));
	assert_false(takes_subprotocol(*state, 256));
}

static void unread_redis_replies(void **state)
{
	const size_t half = 100 * strlen("+PONG\r\n");
	struct rig *rig = *state;
	struct rig_stream *resp;

	rig->settings.backlog_bytes = 2 * half;
	rig_start(rig, 1);
	resp = client(rig, RIG_RESP_TCP, "");
	rig_set_window(resp, 0);
	for (unsigned i = 0; i < 99; i++)
		rig_say(rig, resp, "PING\n");
	assert_int_equal(rig_count(rig, resp_pauses), 0);
	rig_say(rig, resp, "PING\nPING\n");
	assert_int_equal(resp->stream.session.output.unsent, half);
	assert_int_equal(rig_count(rig, resp_pauses), 1);
}

static void a_members_backlog(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *publisher, *under, *full;

	rig->settings.backlog_bytes = 1000;
	rig_start(rig, 1);
	publisher = probe_connect(rig, 0);
	rig_set_window(under = probe_member(rig, 0, "a"), 0);
	rig_set_window(full = probe_member(rig, 0, "b"), 0);
	probe_publish(rig, publisher, "a", probe_filler(999 - strlen("a#1 \n")));
	probe_publish(rig, publisher, "b", probe_filler(1000 - strlen("b#1 \n")));
	probe_publish(rig, publisher, "a", "more");
	probe_publish(rig, publisher, "b", "more");
	assert_true(is_open(under));
	assert_false(is_open(full));
}

static void unread_http_responses(void **state)
{
	const char *request = "GET /healthz HTTP/1.1\r\nHost: h\r\n\r\n";
	struct rig *rig = *state;
	struct rig_stream *http;

	rig_start(rig, 1);
	http = client(rig, RIG_HTTP_TCP, "");
	rig_set_window(http, 0);
	while (http->stream.session.output.unsent < 256 * KIB) {
		assert_int_equal(rig_count(rig, http_pauses), 0);
		rig_say(rig, http, request);
	}
	rig_say(rig, http, request);
	assert_int_equal(rig_count(rig, http_pauses), 1);
}

static const char *send_chunk_framing(struct rig *rig, size_t len)
{
	struct rig_stream *http =
		client(rig, RIG_HTTP_TCP,
		       "POST /echo HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: chunked\r\n\r\n0;");

	rig_say(rig, http, probe_filler(len - strlen("0;\r\n\r\n")));
	return rig_say(rig, http, "\r\n\r\n");
}

static void chunk_extensions(void **state)
{
	rig_start(*state, 1);
	assert_contains(send_chunk_framing(*state, 16 * KIB), "HTTP/1.1 200");
	assert_contains(send_chunk_framing(*state, 16 * KIB + 1), "HTTP/1.1 413");
}

static void datagrams_that_wait_for_another_worker(void **state)
{
	struct rig *rig = *state;
	/* With its head, each takes 1 KiB. */
	struct datagram datagram = { .flow.listener = &rig->listeners[RIG_ECHO_UDP],
				     .payload = bytes_of_text(probe_filler(800)) };

	rig_start(rig, 2);
	for (unsigned i = 0; i < 8 * KIB; i++)
		datagram_hand_over(rig_shard(rig, 0), 1, &datagram);
	assert_int_equal(rig_count(rig, drop_handover_full), 0);
	datagram_hand_over(rig_shard(rig, 0), 1, &datagram);
	assert_int_equal(rig_count(rig, drop_handover_full), 1);
}

static void the_window_of_a_datagram_session(void **state)
{
	struct client *peer = client_connected(*state);
	uint32_t first = peer->next_out;

	for (unsigned ahead = 255; ahead <= 256; ahead++) {
		peer->next_out = first + ahead;
		put_to(peer, "r");
		client_data(peer);
		assert_int_equal(rig_count(peer->rig, drop_datagram_window), ahead - 255);
	}
}

/* Each record counts for 512 bytes more than its data. */
static void records_from_nats_that_wait(void **state UNUSED)
{
	static struct arrivals arrivals;
	const char *data = probe_filler(MIB - 512);
	natsMsg *record;

	assert_int_equal(nats_Open(-1), NATS_OK);
	for (unsigned count = 1; count <= 65; count++) {
		assert_int_equal(natsMsg_Create(&record, "r", NULL, data, MIB - 512), NATS_OK);
		assert_int_equal(arrivals_add(&arrivals, record), count <= 64);
	}
	arrivals_drop_all(&arrivals);
	assert_int_equal(nats_CloseAndWait(0), NATS_OK);
}

static size_t logged_len;

static void measure_message(const struct log_event *event)
{
	logged_len = strlen(event->message);
}

static void a_log_message(void **state UNUSED)
{
	log_diversion = measure_message;
	for (size_t len = 1022; len <= 1024; len++) {
		log_error("%s", probe_filler(len));
		assert_int_equal(logged_len, MIN(len, 1023));
	}
	log_diversion = NULL;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(silence_in_no_room),
		rig_test(the_time_for_a_request),
		rig_test(the_time_for_a_closing_connection_to_read),
		rig_test(the_time_for_a_closed_connection_to_hang_up),
		rig_test(a_members_name),
		rig_test(a_redis_pattern_and_key),
		rig_test(an_inline_redis_command),
		rig_test(a_command_on_line_chat_however_small_a_message_is),
		rig_test(the_listings_of_line_chat),
		rig_test(presence_in_a_small_room),
		rig_test(unread_echoes),
		rig_test(unread_redis_replies),
		rig_test(a_last_values_lifetime),
		rig_test(a_subprotocols_name),
		rig_test(the_messages_in_a_rooms_history),
		rig_test(a_members_backlog),
		rig_test(unread_http_responses),
		rig_test(chunk_extensions),
		rig_test(datagrams_that_wait_for_another_worker),
		rig_test(the_window_of_a_datagram_session),
		cmocka_unit_test(records_from_nats_that_wait),
		cmocka_unit_test(a_log_message),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
