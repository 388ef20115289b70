/* Frames, fragments, closes and timeouts, at /echo. */
#include <stdio.h>

#include "proto/websocket/frame.h"
#include "tests/unit/support/dice.h"
#include "tests/unit/support/probe.h"
#include "tests/unit/support/unit.h"
#include "tests/unit/test_websocket/client.h"

/* A mask that changes nothing, so that frames can be written out by hand. */
#define CLEAR "\0\0\0\0"

static uint8_t wire[4 * MIB];

static struct rig_stream *echo_client(struct rig *rig)
{
	return client_open(rig, 0, "/echo");
}

static void unmasking_agrees_with_a_byte_at_a_time(void **state UNUSED)
{
	for (uint32_t seed = 0; seed < 5000; seed++) {
		struct dice dice = dice_seeded(seed);
		uint8_t masked[200], plain[sizeof(masked) + 1] = { 0 };
		size_t start = dice_roll(&dice, 16), end = start + dice_roll(&dice, 180);
		struct ws_mask mask, next;

		dice_fill(&dice, masked, sizeof(masked));
		dice_fill(&dice, &mask, sizeof(mask));
		next = mask;
		for (size_t at = start, len; at < end; at += len) {
			len = dice_roll(&dice, end - at + 1);
			next = ws_unmask(plain + at, bytes_of(masked + at, len), next);
		}
		for (size_t at = start; at < end; at++)
			assert_int_equal(plain[at], masked[at] ^ mask.key[(at - start) % 4]);
		assert_int_equal(plain[end], 0);
	}
}

static void a_frame_of_unknown_length_fits_a_writer_of_its_exact_size(void **state UNUSED)
{
	static const size_t lengths[] = { 0, 125, 126, 65535, 65536 };

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		struct bytes payload = bytes_of_text(probe_filler(lengths[i]));
		struct writer direct = writer_over(wire, MIB), late;
		size_t begun;

		ws_frame_put(&direct, WS_TEXT, payload);
		late = writer_over(wire + MIB, direct.len);
		begun = ws_frame_begin(&late);
		writer_put(&late, payload);
		ws_frame_end(&late, WS_TEXT, begun);
		assert_true(bytes_equal(writer_bytes(&late), writer_bytes(&direct)));
	}
}

static struct bytes whole_conversation(void)
{
	struct writer out = writer_over(wire, sizeof(wire));

	writer_text(&out,
		    "GET /echo HTTP/1.1\r\nHost: localhost\r\n" UPGRADE VERSION_13 KEY "\r\n");
	put_client_frame(&out, TEXT, LITERAL(""));
	put_client_frame(&out, TEXT_START, LITERAL(""));
	put_client_frame(&out, MORE, LITERAL("caf\xc3"));
	put_client_frame(&out, PING, LITERAL("between"));
	put_client_frame(&out, PONG, LITERAL("unasked"));
	put_client_frame(&out, MORE, LITERAL("\xa9 \xf0\x9f"));
	put_client_frame(&out, END, LITERAL("\x8f\x94"));
	put_client_frame(&out, BINARY_START, LITERAL("\xff\0"));
	put_client_frame(&out, END, LITERAL(""));
	put_client_frame(&out, TEXT, bytes_of_text(probe_filler(126)));
	put_client_frame(&out, CLOSE, LITERAL("\x03\xe8so long"));
	put_client_frame(&out, TEXT, LITERAL("too late"));
	return writer_bytes(&out);
}

static void a_conversation_reads_the_same_however_it_is_cut(void **state)
{
	struct bytes script = whole_conversation();
	struct rig *rig = *state;
	char expected[256];

	snprintf(expected, sizeof(expected),
		 "\npong between\ncaf\u00e9 \U0001f3d4\nbinary ff00\n%s\nclose 1000\n",
		 probe_filler(126));
	rig_start(rig, 1);
	for (size_t step = 1; step <= script.len; step++) {
		struct rig_stream *client = rig_connect(rig, 0, RIG_HTTP_TCP, true);

		for (size_t at = 0; at < script.len; at += step) {
			client_feed(rig, client,
				    bytes_of(script.data + at, MIN(step, script.len - at)));
			rig_settle(rig);
		}
		client_take_head(client);
		assert_string_equal(client_hear(client), expected);
		assert_true(client->is_gone);
	}
}

static void put_in_fragments(struct writer *out, struct dice *dice, struct bytes text)
{
	for (uint8_t opcode = TEXT_START;; opcode = MORE) {
		size_t len = dice_chance(dice, 30) ? text.len : dice_roll(dice, text.len + 1);
		bool is_final = len == text.len && dice_chance(dice, 80);

		put_client_frame(out, opcode | (is_final ? END : 0), bytes_of(text.data, len));
		if (is_final)
			return;
		text = bytes_after(text, len);
		put_client_frame(out, PONG, bytes_of(text.data, MIN(text.len, 125)));
	}
}

static void messages_of_every_length_form_survive_any_fragments_and_cuts(void **state)
{
	static const size_t lengths[] = { 0, 1, 125, 126, 16384, 16385, 65535, 65536, 200000 };
	struct rig *rig = *state;
	struct rig_stream *client;

	rig_start(rig, 1);
	client = echo_client(rig);
	for (uint32_t seed = 0; seed < 300; seed++) {
		struct dice dice = dice_seeded(seed);
		struct bytes text = bytes_of(wire + 2 * MIB, lengths[seed % ARRAY_SIZE(lengths)]);
		struct writer out = writer_over(wire, 2 * MIB);
		const char *heard;

		for (size_t i = 0; i < text.len; i++)
			wire[2 * MIB + i] = (uint8_t)('a' + (i + seed) % 23);
		put_in_fragments(&out, &dice, text);
		for (size_t at = 0, len; at < out.len; at += len) {
			len = 1 + dice_roll(&dice, out.len - at);
			client_feed(rig, client, bytes_of(wire + at, len));
		}
		rig_settle(rig);
		heard = client_hear(client);
		assert_true(bytes_equal(bytes_of(heard, strlen(heard) - 1), text));
		assert_int_equal(client->stream.session.pinned, 0);
	}
}

static void expect_close_however_cut(struct rig *rig, struct bytes input, const char *close)
{
	for (size_t cut = 0; cut < input.len; cut++) {
		struct rig_stream *client = echo_client(rig);

		assert_string_equal(client_send_bytes(rig, client, bytes_of(input.data, cut)), "");
		assert_contains(client_send_bytes(rig, client, bytes_after(input, cut)), close);
		assert_true(client->is_gone);
	}
}

/* Each ends with the first byte that shows the fault. */
static void a_broken_frame_fails_at_once_however_it_is_cut(void **state)
{
	const struct {
		struct bytes input;
		const char *close;
	} cases[] = {
		{ LITERAL("\x81\x05"), "close 1002 a client must mask" },
		{ LITERAL("\xc1\x80"), "close 1002 a reserved bit" },
		{ LITERAL("\xa1\x80"), "close 1002 a reserved bit" },
		{ LITERAL("\x99\x80"), "close 1002 a reserved bit" },
		{ LITERAL("\x83\x80"), "close 1002 the opcode" },
		{ LITERAL("\x87\x80"), "close 1002 the opcode" },
		{ LITERAL("\x8b\x80"), "close 1002 the opcode" },
		{ LITERAL("\x09\x80"), "close 1002 a control frame cannot" },
		{ LITERAL("\x89\xfe"), "close 1002 a control frame holds" },
		{ LITERAL("\x82\xfe\0\x7d" CLEAR), "close 1002 a length" },
		{ LITERAL("\x82\xff\0\0\0\0\0\0\xff\xff" CLEAR), "close 1002 a length" },
		{ LITERAL("\x82\xff\x80\0\0\0\0\0\0\0" CLEAR), "close 1002 a length" },
		{ LITERAL("\x80\x81" CLEAR), "close 1002 a continuation" },
		{ LITERAL("\x01\x80" CLEAR "\x81\x81" CLEAR), "close 1002 a new message" },
		{ LITERAL("\x88\x81" CLEAR "\x03"), "close 1002 the close frame's status" },
		{ LITERAL("\x88\x83" CLEAR "\x03\xe8\xff"), "close 1007 the close frame's reason" },
		{ LITERAL("\x81\x81" CLEAR "\xc3"), "close 1007" },
		{ LITERAL("\x81\xf0" CLEAR "ok\xed\xa0"), "close 1007" },
		{ LITERAL("\x01\x81" CLEAR "\xf4\x00\xf0" CLEAR "\x90"), "close 1007" },
		{ LITERAL("\x01\x82" CLEAR "\xe2\x82\x80\x80" CLEAR), "close 1007" },
		{ LITERAL("\x82\xff\0\0\0\0\0\x10\0\x01" CLEAR), "close 1009" },
		{ LITERAL("\x82\xff\x7f\xff\xff\xff\xff\xff\xff\xff" CLEAR), "close 1009" },
		{ LITERAL("\x02\x81" CLEAR "x\x80\xff\0\0\0\0\0\x10\0\0" CLEAR), "close 1009" },
	};
	struct rig *rig = *state;
	struct rig_stream *bystander;

	rig_start(rig, 1);
	bystander = echo_client(rig);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		expect_close_however_cut(rig, cases[i].input, cases[i].close);
	assert_int_equal(rig_count(rig, closed_protocol), rig_count(rig, sessions_closed));
	assert_string_equal(client_ask(rig, bystander, "still here"), "still here\n");
}

static void a_close_is_answered_with_its_own_code_if_that_is_valid(void **state)
{
	static const uint16_t valid[] = { 1000, 1003, 1007, 1014, 3000, 4999 };
	static const uint16_t invalid[] = { 0, 999, 1004, 1005, 1006, 1015, 2999, 5000 };
	struct rig *rig = *state;
	char expected[32];

	rig_start(rig, 1);
	assert_string_equal(client_send(rig, echo_client(rig), CLOSE, LITERAL("")), "close\n");
	for (size_t i = 0; i < ARRAY_SIZE(valid); i++) {
		uint16_t code = htobe16(valid[i]);

		snprintf(expected, sizeof(expected), "close %u\n", valid[i]);
		assert_string_equal(client_send(rig, echo_client(rig), CLOSE, bytes_of(&code, 2)),
				    expected);
	}
	for (size_t i = 0; i < ARRAY_SIZE(invalid); i++) {
		uint16_t code = htobe16(invalid[i]);

		assert_contains(client_send(rig, echo_client(rig), CLOSE, bytes_of(&code, 2)),
				"close 1002");
	}
}

static void memory_follows_what_arrived_and_is_seldom_moved(void **state)
{
	struct writer out = writer_over(wire, sizeof(wire));
	struct rig *rig = *state;
	struct rig_stream *client;
	unsigned moves = 0;

	rig_start(rig, 1);
	client = echo_client(rig);
	put_client_frame(&out, TEXT, bytes_of_text(probe_filler(MIB)));
	for (size_t at = 0; at < out.len - 1; at++) {
		const void *before = client->stream.codec_memory;

		client_feed(rig, client, bytes_of(wire + at, 1));
		moves += client->stream.codec_memory != before;
		assert_true(client->stream.session.pinned <= 4 * at + 256);
	}
	assert_in_range(moves, 1, 20);
	assert_int_equal(strlen(client_send_bytes(rig, client, bytes_of(wire + out.len - 1, 1))),
			 MIB + 1);
}

static void fragments_count_against_the_memory_limit(void **state)
{
	struct rig *rig = *state;

	rig->settings.memory_bytes = 256 * KIB;
	rig_start(rig, 1);
	assert_contains(
		client_send(rig, echo_client(rig), TEXT_START, bytes_of_text(probe_filler(300000))),
		"close 1013 the server is short of memory");
}

static void a_dribbled_frame_is_timed_out(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *client;

	rig_start(rig, 1);
	client = echo_client(rig);
	client_send_bytes(rig, client, LITERAL("\x82\xf0" CLEAR));
	for (unsigned second = 1; second < 30; second++) {
		rig_advance(rig, NS_PER_S);
		assert_string_equal(client_send_bytes(rig, client, LITERAL("x")), "");
	}
	rig_advance(rig, 2 * NS_PER_S);
	assert_contains(client_hear(client), "close 1001 a request took too long");
}

static void pings_come_well_inside_a_minute_and_must_be_answered(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *client;

	rig_start(rig, 1);
	client = echo_client(rig);
	for (unsigned round = 0; round < 30; round++) { /* past limits.idle */
		rig_advance(rig, 26 * NS_PER_S);
		assert_string_equal(client_send(rig, client, PONG, LITERAL("")), "ping \n");
	}
	rig_advance(rig, 51 * NS_PER_S);
	assert_string_equal(client_hear(client),
			    "ping \nclose 1001 a ping went unanswered (http.heartbeat)\n");
}

static void the_ping_and_the_close_each_come_on_the_heartbeat(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *client;

	rig_start(rig, 1);
	client = echo_client(rig);
	for (unsigned beat = 0; beat < 2; beat++) {
		rig_advance(rig, rig->settings.heartbeat_ns - (1 + beat) * NS_PER_MS);
		assert_string_equal(client_hear(client), "");
		rig_advance(rig, (2 + beat) * NS_PER_MS);
		assert_contains(client_hear(client), beat ? "close 1001" : "ping");
	}
}

static void an_echo_client_that_does_not_read_is_paused_and_loses_nothing(void **state)
{
	struct writer out = writer_over(wire, sizeof(wire));
	struct rig *rig = *state;
	struct rig_stream *client;

	rig->settings.backlog_bytes = rig->settings.message_bytes = 4 * KIB;
	rig_start(rig, 1);
	client = echo_client(rig);
	rig_set_window(client, 0);
	for (unsigned i = 0; i < 100; i++)
		put_client_frame(&out, TEXT, bytes_of_text(probe_filler(999)));
	client_send_bytes(rig, client, writer_bytes(&out));
	assert_false(stream_wants_input(&client->stream));
	rig_set_window(client, SIZE_MAX);
	rig_settle(rig);
	assert_int_equal(strlen(client_hear(client)), 100 * 1000);
}

int run_frame_tests(void)
{
	const struct CMUnitTest frames[] = {
		cmocka_unit_test(unmasking_agrees_with_a_byte_at_a_time),
		cmocka_unit_test(a_frame_of_unknown_length_fits_a_writer_of_its_exact_size),
		rig_test(a_conversation_reads_the_same_however_it_is_cut),
		rig_test(messages_of_every_length_form_survive_any_fragments_and_cuts),
		rig_test(a_broken_frame_fails_at_once_however_it_is_cut),
		rig_test(a_close_is_answered_with_its_own_code_if_that_is_valid),
		rig_test(memory_follows_what_arrived_and_is_seldom_moved),
		rig_test(fragments_count_against_the_memory_limit),
		rig_test(a_dribbled_frame_is_timed_out),
		rig_test(pings_come_well_inside_a_minute_and_must_be_answered),
		rig_test(the_ping_and_the_close_each_come_on_the_heartbeat),
		rig_test(an_echo_client_that_does_not_read_is_paused_and_loses_nothing),
	};

	return cmocka_run_group_tests(frames, NULL, NULL);
}
