/* Chat in lines of text. */
#include <stdio.h>

#include "tests/unit/support/probe.h"
#include "tests/unit/support/unit.h"

static struct rig_stream *chatter(struct rig *rig, unsigned worker, const char *opening)
{
	struct rig_stream *stream = rig_connect(rig, worker, RIG_CHAT_TCP, true);

	rig_say(rig, stream, opening);
	return stream;
}

static void a_conversation_reads_the_same_however_it_is_cut(void **state UNUSED)
{
	const struct bytes script =
		bytes_of_text("/nick ann\r\n/JOIN  a room \r\nhi\r\n\n//x\n"
			      "/who\n/rooms\n/history 2\n/leave\nlost\n/quit\nx\n");

	for (size_t step = 1; step <= script.len; step++) {
		struct rig_stream *ann, *bob;
		struct rig rig;

		rig_init(&rig);
		rig_start(&rig, 2);
		bob = chatter(&rig, 1, "/nick bob\n/join a room\n");
		ann = chatter(&rig, 0, "");
		for (size_t at = 0; at < script.len && !ann->is_gone; at += step) {
			stream_received(&ann->stream,
					bytes_of(script.data + at, MIN(step, script.len - at)));
			rig_settle(&rig);
		}
		assert_string_equal(
			rig_take(ann),
			"* you are now ann\r\n* joined a room (2 members)\r\n"
			"* members of a room: bob, ann\r\n* rooms: a room (2)\r\n"
			"[a room] ann: \r\n[a room] ann: /x\r\n* end of history: 2 messages\r\n"
			"* left a room\r\n! you are in no room; /join ROOM first\r\n* bye\r\n");
		assert_string_equal(rig_take(bob),
				    "* [a room] ann joined\n[a room] ann: hi\n[a room] ann: \n"
				    "[a room] ann: /x\n* [a room] ann left\n");
		assert_true(ann->is_gone);
		rig_stop(&rig);
	}
}

#define LITERAL(text) bytes_of(text, sizeof(text) - 1)

static void type_in_steps(struct rig *rig, struct rig_stream *typist, struct bytes text,
			  size_t step)
{
	for (size_t at = 0; at < text.len; at += step) {
		stream_received(&typist->stream,
				bytes_of(text.data + at, MIN(step, text.len - at)));
		rig_settle(rig);
	}
}

/* Options, both of telnet's line ends, Ctrl-C and Ctrl-D; then bytes that only look like those. */
static void telnet_is_refused_its_options_and_understood(void **state)
{
	const struct bytes script =
		LITERAL("\xff\xfd\x03\xff\xfb\x18\xff\xfc\x01\xff\xfe\n/join r\r\0one\r\n"
			"\xff\xf4\xff\xfd\x06two\r\0\xff\xec\xff\xffx\0y\xff\xfd\x01\n/leave\r\0");
	struct rig *rig = *state;
	struct rig_stream *reader;

	rig_start(rig, 1);
	reader = chatter(rig, 0, "/join r\n");
	for (size_t step = 1; step <= script.len; step++) {
		struct rig_stream *ann = chatter(rig, 0, "/nick ann\n");

		type_in_steps(rig, ann, script, step);
		assert_string_equal(rig_take(ann),
				    "\xff\xfc\x03\xff\xfe\x18* joined r (2 members)\r\n"
				    "\xff\xfc\x06* left r\r\n");
		assert_string_equal(rig_take(reader),
				    "* [r] ann joined\n[r] ann: one\n[r] ann: two\n"
				    "[r] ann: \\xff\\xffx\\x00y\\xff\\xfd\\x01\n* [r] ann left\n");
	}
}

static void cr_nul_ends_a_line_of_any_length(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *talker, *listener;

	rig->settings.message_bytes = 1100;
	rig_start(rig, 1);
	listener = probe_member(rig, 0, "r");
	talker = chatter(rig, 0, "/join r\n");
	for (size_t len = 1; len <= 1200; len++) {
		rig_say(rig, talker, probe_filler(len));
		type_in_steps(rig, talker, LITERAL("\r\0next\r\0"), 1 + len % 8);
		assert_contains(rig_take(listener), " next\n");
	}
	assert_int_equal(rig_count(rig, messages_published), 1100 + 1200);
	assert_int_equal(rig_count(rig, refused_too_large), 100);
}

static void each_member_gets_the_line_ends_that_it_joined_with(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *windows, *plain;

	rig_start(rig, 1);
	windows = chatter(rig, 0, "/join r\r\n");
	plain = chatter(rig, 0, "/join r\npasted\r\n");
	chatter(rig, 0, "/nick ann\n/join r\nhi\n");
	assert_contains(rig_take(windows), ": pasted\r\n* [r] ann joined\r\n[r] ann: hi\r\n");
	assert_string_equal(rig_take(plain), "* [r] ann joined\n[r] ann: hi\n");
}

static void a_byte_order_mark_is_dropped_unless_it_is_in_a_message(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *listener;

	rig_start(rig, 1);
	listener = probe_member(rig, 0, "r");
	type_in_steps(rig, chatter(rig, 0, ""), LITERAL("\ufeff/join r\r\nhi\r\n\ufeffho\r\n"), 1);
	assert_string_equal(rig_take(listener), "r#1 hi\nr#2 \ufeffho\n");
}

static void a_line_goes_to_the_room_joined_last(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *listener;

	rig_start(rig, 1);
	listener = probe_member(rig, 0, "a");
	chatter(rig, 0, "/join a\n/join b\n1\n/join a\n2\n/join c\n3\n/leave c\n4\n");
	assert_string_equal(rig_take(listener), "a#1 2\na#2 4\n");
}

static void no_message_or_name_can_forge_a_line(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *reader;

	rig_start(rig, 1);
	reader = chatter(rig, 0, "/join \x1b[m\n");
	probe_publish(rig, probe_connect(rig, 0), "\x1b[m", "x\n* joined vault");
	assert_string_equal(rig_take(reader), "[\\x1b[m] guest-2: x\\n* joined vault\n");
	assert_contains(rig_say(rig, reader, "/nick a b\n"), "! a name is");
	assert_contains(rig_say(rig, reader, "/nick \a\n"), "! a name is");
	assert_contains(rig_say(rig, reader, "/\x1b[2J\n"), "! unknown command /\\x1b[2J;");
	assert_contains(rig_say(rig, reader, "/history -1\n"), "! /history takes a number");
}

static void an_oversized_line_is_refused_once_and_never_held(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *talker, *listener;

	rig->settings.message_bytes = 2000;
	rig_start(rig, 1);
	listener = probe_member(rig, 0, "r");
	talker = chatter(rig, 0, "/join r\n");
	assert_string_equal(rig_say(rig, talker, probe_filler(3000)),
			    "! the message is too large (limits.message)\n");
	assert_string_equal(rig_say(rig, talker, probe_filler(3000)), "");
	assert_int_equal(talker->stream.session.pinned, 0);
	assert_string_equal(rig_say(rig, talker, "/quit\nnext\n"), "");
	assert_string_equal(rig_take(listener), "r#1 next\n");

	rig_say(rig, talker, probe_filler(2000));
	assert_string_equal(rig_say(rig, talker, "\r\n"), "");
	rig_say(rig, talker, probe_filler(2001));
	assert_contains(rig_say(rig, talker, "\n"), "too large");
	assert_int_equal(rig_count(rig, refused_too_large), 2);
}

static void all_that_came_before_the_end_is_published(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *talker, *listener;

	rig->settings.credit_bytes = 1;
	rig_start(rig, 2);
	listener = probe_member(rig, 1, "r");
	talker = chatter(rig, 0, "/join r\n");
	stream_received(&talker->stream, bytes_of_text("a\nb\nno newline"));
	stream_ended(&talker->stream);
	rig_settle(rig);
	assert_string_equal(rig_take(listener), "r#1 a\nr#2 b\nr#3 no newline\n");
	assert_true(talker->is_gone);
}

static void a_stranger_is_told_which_setting_refuses_it(void **state)
{
	static const char *const attempts[] = { "/join r\n", "hi\n", "/who r\n", "/rooms\n",
						"/history\n" };
	struct rig *rig = *state;
	struct rig_stream *stranger;

	rig->listeners[RIG_CHAT_TCP].anonymous = ANONYMOUS_LOCAL;
	rig_start(rig, 1);
	chatter(rig, 0, "/join r\n");
	stranger = rig_connect(rig, 0, RIG_CHAT_TCP, false);
	assert_contains(rig_say(rig, stranger, ""), "* welcome");
	for (size_t i = 0; i < ARRAY_SIZE(attempts); i++)
		assert_string_equal(
			rig_say(rig, stranger, attempts[i]),
			"! this client may not use rooms without a token (auth.anonymous)\n");
	assert_int_equal(rig_count(rig, joins), 1);
}

static void only_a_connection_in_no_room_times_out(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *member, *idler;

	rig->settings.idle_ns = 10 * NS_PER_S;
	rig_start(rig, 1);
	member = chatter(rig, 0, "/join r\n");
	idler = chatter(rig, 0, "");
	rig_advance(rig, 9 * NS_PER_S);
	rig_say(rig, idler, "/help\n");
	rig_advance(rig, 9 * NS_PER_S);
	assert_false(idler->is_gone);
	rig_advance(rig, 100 * NS_PER_S);
	assert_string_equal(rig_take(idler), "! closing: silent for too long\n");
	assert_false(member->is_gone);
}

static void a_pause_of_the_network_is_not_silence(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *idler;

	rig->settings.idle_ns = 10 * NS_PER_S;
	rig_start(rig, 1);
	idler = chatter(rig, 0, "");
	rig->hub->paused_until_ns = NEVER;
	rig_advance(rig, 25 * NS_PER_S);
	rig->hub->paused_until_ns = rig->now_ns;
	rig_advance(rig, 9 * NS_PER_S);
	assert_string_equal(rig_take(idler), "");
	rig_advance(rig, 2 * NS_PER_S);
	assert_string_equal(rig_take(idler), "! closing: silent for too long\n");
}

static unsigned count_in(const char *text, const char *word)
{
	unsigned count = 0;

	for (; (text = strstr(text, word)); text++)
		count++;
	return count;
}

static void costly_commands_are_spread_over_turns_and_all_answered(void **state)
{
	static const struct {
		const char *command, *answer;
	} floods[] = { { "/rooms\n", "* rooms:" },
		       { "/history 100\n", "* end of history: 100" },
		       { "/nick n\n", "* you are now" } };
	struct rig *rig = *state;
	struct rig_stream *flooder;
	char line[32];

	rig_start(rig, 1);
	flooder = chatter(rig, 0, "");
	for (unsigned i = 0; i < 100; i++) {
		snprintf(line, sizeof(line), "/join %u\n", i);
		rig_say(rig, flooder, line);
	}
	for (unsigned i = 0; i < 100; i++)
		rig_say(rig, flooder, "x\n");
	for (size_t i = 0; i < ARRAY_SIZE(floods); i++) {
		unsigned answers;

		for (unsigned sent = 0; sent < 1000; sent++)
			stream_received(&flooder->stream, bytes_of_text(floods[i].command));
		rig_turn(rig, 0);
		answers = count_in(rig_take(flooder), floods[i].answer);
		assert_in_range(answers, 1, 400);
		rig_settle(rig);
		assert_int_equal(answers + count_in(rig_take(flooder), floods[i].answer), 1000);
	}
}

static void rooms_are_listed_among_many_that_have_only_history(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *user;
	char lines[32];

	rig_start(rig, 1);
	user = chatter(rig, 0, "/join first\n");
	for (unsigned i = 0; i < 10000; i++) {
		snprintf(lines, sizeof(lines), "/join %u\nx\n/leave\n", i);
		rig_say(rig, user, lines);
	}
	assert_string_equal(rig_say(rig, user, "/rooms\n"), "* rooms: first (1)\n");
	rig_say(rig, user, "/leave\n/join last\n");
	assert_string_equal(rig_say(rig, user, "/rooms\n"), "* rooms: last (1)\n");
}

static void a_post_from_a_browser_runs_nothing(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *bob;

	rig_start(rig, 1);
	bob = chatter(rig, 0, "/join a\n");
	assert_true(chatter(rig, 0, "POST / HTTP/1.1\r\nHost: localhost\r\n\r\n/join a\nhi\n")
			    ->is_gone);
	assert_string_equal(rig_take(bob), "");
	chatter(rig, 0, "/join a\nHost: me\n");
	assert_contains(rig_take(bob), ": Host: me\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_conversation_reads_the_same_however_it_is_cut),
		rig_test(telnet_is_refused_its_options_and_understood),
		rig_test(cr_nul_ends_a_line_of_any_length),
		rig_test(each_member_gets_the_line_ends_that_it_joined_with),
		rig_test(a_byte_order_mark_is_dropped_unless_it_is_in_a_message),
		rig_test(a_line_goes_to_the_room_joined_last),
		rig_test(no_message_or_name_can_forge_a_line),
		rig_test(an_oversized_line_is_refused_once_and_never_held),
		rig_test(all_that_came_before_the_end_is_published),
		rig_test(a_stranger_is_told_which_setting_refuses_it),
		rig_test(only_a_connection_in_no_room_times_out),
		rig_test(a_pause_of_the_network_is_not_silence),
		rig_test(rooms_are_listed_among_many_that_have_only_history),
		rig_test(costly_commands_are_spread_over_turns_and_all_answered),
		rig_test(a_post_from_a_browser_runs_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
