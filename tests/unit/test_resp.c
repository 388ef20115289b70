/* Redis's protocol. What Redis itself answers is compared in the system tests. */
#include <stdio.h>

#include "proto/resp/request.h"
#include "tests/unit/support/dice.h"
#include "tests/unit/support/rig.h"
#include "tests/unit/support/unit.h"

#define MESSAGE(room, text) "*3\r\n$7\r\nmessage\r\n$1\r\n" room "\r\n$1\r\n" text "\r\n"
#define BY_STAR(room, text) \
	"*4\r\n$8\r\npmessage\r\n$1\r\n*\r\n$1\r\n" room "\r\n$1\r\n" text "\r\n"

static struct rig_stream *client(struct rig *rig, unsigned worker, const char *opening)
{
	struct rig_stream *stream = rig_connect(rig, worker, RIG_RESP_TCP, true);

	rig_say(rig, stream, opening);
	return stream;
}

static void feed(struct rig *rig, struct rig_stream *stream, struct bytes bytes, size_t step)
{
	for (size_t at = 0; at < bytes.len && !stream->is_gone; at += step) {
		stream_received(&stream->stream,
				bytes_of(bytes.data + at, MIN(step, bytes.len - at)));
		rig_settle(rig);
	}
}

static void a_conversation_reads_the_same_however_it_is_cut(void **state UNUSED)
{
	const struct bytes script = bytes_of_text(
		"*3\r\n$7\r\nPUBLISH\r\n$1\r\nr\r\n$1\r\n1\r\npublish r '2'\n*0\r\n\r\n"
		"*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$12\r\n*1\r\n$4\r\nQUIT\r\nGET \"\\x6b\"\r\n"
		"*2\r\n$4\r\nECHO\r\n$0\r\n\r\nSUBSCRIBE "
		"s\r\nPING\r\nRESET\r\n*1\r\n$x\r\nPING\r\n");

	for (size_t cut = 1; cut <= 2 * script.len; cut++) {
		size_t first = cut <= script.len ? cut : 0;
		struct rig_stream *ann, *bob;
		struct rig rig;

		rig_init(&rig);
		rig_start(&rig, 2);
		bob = client(&rig, 1, "SUBSCRIBE r\n");
		ann = client(&rig, 0, "");
		/* First in two at every byte, and then in pieces of every size. */
		feed(&rig, ann, bytes_of(script.data, first), first);
		feed(&rig, ann, bytes_after(script, first), first ? script.len : cut - script.len);
		assert_string_equal(rig_take(ann),
				    ":1\r\n:1\r\n+OK\r\n$12\r\n*1\r\n$4\r\nQUIT\r\n$0\r\n\r\n"
				    "*3\r\n$9\r\nsubscribe\r\n$1\r\ns\r\n:1\r\n"
				    "*2\r\n$4\r\npong\r\n$0\r\n\r\n+RESET\r\n"
				    "-ERR Protocol error: invalid bulk length\r\n");
		assert_string_equal(rig_take(bob), MESSAGE("r", "1") MESSAGE("r", "2"));
		assert_true(ann->is_gone);
		rig_stop(&rig);
	}
}

/* What has been checked is spoilt before the next piece, so a second look at it would fail. */
static void no_byte_of_a_long_command_is_checked_twice(void **state UNUSED)
{
	static const char *const commands[] = { "*3\r\n$1\r\na\r\n$2\r\nbb\r\n$3\r\nccc\r\n",
						"PUBLISH room message\r\n" };

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		struct request request = { .word_max = KIB };
		size_t len = strlen(commands[i]), header = strlen("*3\r\n");
		uint8_t input[64];

		memcpy(input, commands[i], len);
		for (size_t arrived = 1; arrived < len; arrived++) {
			assert_int_equal(request_scan(&request, bytes_of(input, arrived)),
					 REQUEST_PARTIAL);
			for (size_t at = header; at < request.progress.checked; at++)
				input[at] = '\n';
		}
		assert_true(request.progress.checked >= len / 2);
		assert_int_equal(request_scan(&request, bytes_of(input, len)),
				 i ? REQUEST_LINE : REQUEST_ARRAY);
		assert_int_equal(request.progress.checked, len);
	}
}

static void a_declared_size_is_refused_before_its_bytes_come(void **state)
{
	static const char *const requests[] = { "*2\r\n$4\r\nECHO\r\n$2001\r\n", "*1000000\r\n" };
	struct rig *rig = *state;

	rig->settings.message_bytes = 2000;
	rig_start(rig, 1);
	assert_false(client(rig, 0, "*2\r\n$4\r\nECHO\r\n$2000\r\n")->is_gone);
	for (size_t i = 0; i < ARRAY_SIZE(requests); i++) {
		struct rig_stream *stream = client(rig, 0, "");
		const char *answer = rig_say(rig, stream, requests[i]);

		assert_contains(answer, "-ERR Protocol error: invalid ");
		assert_contains(answer, "limits.message");
		assert_true(stream->is_gone);
	}
	assert_int_equal(rig_count(rig, closed_protocol), ARRAY_SIZE(requests));
	assert_true(rig_shard(rig, 0)->memory.held < KIB);
}

static void a_command_of_many_large_words_has_a_limit(void **state)
{
	static char word[64 * KIB];
	struct rig *rig = *state;
	struct rig_stream *stream;
	const char *answer = "";
	unsigned words = 0;

	rig_start(rig, 1);
	stream = client(rig, 0, "*1000\r\n");
	snprintf(word, sizeof(word), "$60000\r\n%60000s\r\n", "");
	for (; !stream->is_gone; words++)
		answer = rig_say(rig, stream, word);
	assert_contains(answer, "over 4 MiB larger than limits.message");
	assert_int_equal(words, 5 * MIB / strlen(word) + 1);
}

static void a_dribbler_is_timed_out_even_if_it_subscribes(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *dribbler, *quiet;

	rig->settings.request_ns = 10 * NS_PER_S;
	rig_start(rig, 1);
	quiet = client(rig, 0, "SUBSCRIBE r\n");
	dribbler = client(rig, 0, "SUBSCRIBE r\n*2\r\n$4\r\nPING\r\n$100\r\n");
	for (unsigned i = 0; i < 9; i++) {
		rig_advance(rig, NS_PER_S);
		rig_say(rig, dribbler, "x");
	}
	rig_advance(rig, 2 * NS_PER_S);
	assert_contains(rig_take(dribbler), "limits.request_time");
	assert_true(dribbler->is_gone);
	rig_advance(rig, 2 * rig->settings.idle_ns);
	assert_false(quiet->is_gone);
}

static void a_pipeline_that_is_not_read_is_paused(void **state)
{
	const unsigned count = 5000;
	struct rig *rig = *state;
	struct rig_stream *stream;

	rig->settings.backlog_bytes = 8 * KIB;
	rig_start(rig, 1);
	stream = client(rig, 0, "");
	rig_set_window(stream, 0);
	for (unsigned i = 0; i < count; i++)
		rig_say(rig, stream, "PING\n");
	rig_advance(rig, 2 * rig->settings.request_ns);
	assert_false(stream_wants_input(&stream->stream));
	assert_true(stream->stream.session.output.unsent < 5 * KIB);
	rig_set_window(stream, SIZE_MAX);
	rig_settle(rig);
	assert_int_equal(strlen(rig_take(stream)), count * strlen("+PONG\r\n"));
	assert_false(stream->is_gone);
}

static void receipts_that_are_not_read_do_not_close_the_publisher(void **state)
{
	static char pipeline[1000 * sizeof("PUBLISH r x\n")];
	struct rig *rig = *state;
	struct rig_stream *stream;
	char *end = pipeline;

	rig->settings.backlog_bytes = KIB;
	rig_start(rig, 1);
	stream = client(rig, 0, "");
	rig_set_window(stream, 0);
	for (unsigned i = 0; i < 999; i++)
		end = stpcpy(end, i % 400 == 399 ? "PING\n" : "PUBLISH r x\n");
	rig_say(rig, stream, pipeline);
	rig_set_window(stream, SIZE_MAX);
	rig_settle(rig);
	assert_false(stream->is_gone);
	assert_int_equal(strlen(rig_take(stream)),
			 997 * strlen(":0\r\n") + 2 * strlen("+PONG\r\n"));
}

static void one_batch_reaches_an_overlap_message_by_message(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *plain, *both, *wide;

	rig_start(rig, 2);
	plain = client(rig, 1, "SUBSCRIBE r other\n");
	both = client(rig, 1, "PSUBSCRIBE *\nSUBSCRIBE r\n");
	wide = client(rig, 1, "PSUBSCRIBE * other\n");
	assert_string_equal(rig_say(rig, client(rig, 0, ""), "PUBLISH r 1\nPUBLISH r 2\n"),
			    ":4\r\n:4\r\n");
	assert_int_equal(rig_count(rig, batches_published), 1);
	assert_string_equal(rig_take(plain), MESSAGE("r", "1") MESSAGE("r", "2"));
	assert_string_equal(rig_take(wide), BY_STAR("r", "1") BY_STAR("r", "2"));
	assert_string_equal(rig_take(both), MESSAGE("r", "1") BY_STAR("r", "1") MESSAGE("r", "2")
						    BY_STAR("r", "2"));
}

static void an_answered_message_comes_before_a_later_reply(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *publisher, *subscriber;

	rig_start(rig, 2);
	subscriber = client(rig, 1, "SUBSCRIBE r\n");
	publisher = client(rig, 0, "");
	stream_received(&publisher->stream, bytes_of_text("PUBLISH r 1\n"));
	rig_turn(rig, 0);
	assert_string_equal(rig_take(publisher), ":1\r\n");
	assert_string_equal(rig_say(rig, subscriber, "PING\n"),
			    MESSAGE("r", "1") "*2\r\n$4\r\npong\r\n$0\r\n\r\n");
}

static void shard_channels_are_apart_and_keep_nothing(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *sharded, *others, *talker, *publisher;

	rig_start(rig, 2);
	sharded = client(rig, 1, "SSUBSCRIBE r\n");
	talker = rig_connect(rig, 0, RIG_CHAT_TCP, true);
	assert_contains(rig_say(rig, talker, "/rooms\n"), "rooms: none");
	others = client(rig, 1, "SUBSCRIBE r\nPSUBSCRIBE *\n");
	publisher = client(rig, 0, "");
	assert_string_equal(rig_say(rig, publisher, "SPUBLISH r 1\nPUBLISH r 2\nSPUBLISH s 3\n"),
			    ":1\r\n:2\r\n:0\r\n");
	assert_string_equal(rig_take(sharded), "*3\r\n$8\r\nsmessage\r\n$1\r\nr\r\n$1\r\n1\r\n");
	assert_string_equal(rig_take(others), MESSAGE("r", "2") BY_STAR("r", "2"));
	rig_say(rig, sharded, "SUNSUBSCRIBE\n");
	assert_int_equal(rig->hub->usage.rooms, 1);
}

static void a_value_is_published_and_expires(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *subscriber, *stream;

	rig_start(rig, 1);
	subscriber = client(rig, 0, "SUBSCRIBE a\n");
	stream = client(rig, 0, "SET a 1 PX 500\nSET b 2 EX 2\nSET c 3 EX 9000000000000\n");
	assert_string_equal(rig_take(subscriber), MESSAGE("a", "1"));
	rig_advance(rig, NS_PER_S);
	assert_string_equal(rig_say(rig, stream, "GET a\nGET b\n"), "$-1\r\n$1\r\n2\r\n");
	rig_advance(rig, NS_PER_S);
	assert_string_equal(rig_say(rig, stream, "DEL a b c\n"), ":1\r\n");
}

static void each_refusal_is_one_error_that_names_its_cause(void **state)
{
	static const char *const cases[][2] = {
		{ "SUBSCRIBE a ''\n", "-ERR a room's name is 1 to 256 bytes\r\n" },
		{ "PUBLISH '' x\n", "-ERR a room's name is 1 to 256 bytes\r\n" },
		{ "PUBLISH a 12345\n", "-ERR the message is too large (limits.message)\r\n" },
		{ "PSUBSCRIBE a b\n",
		  "-ERR the server has too many patterns (limits.patterns)\r\n" },
		{ "SET a 1 NX\n", "-ERR syntax error: Yodel's SET takes only EX or PX\r\n" },
		{ "SET a 1\n", "-OOM no memory is left for last values (history.last_memory)\r\n" },
		{ "SELECT 1\n", "-ERR DB index is out of range\r\n" },
		{ "PING\n", "+PONG\r\n" },
	};
	struct rig *rig = *state;
	struct rig_stream *stream;

	rig->settings.message_bytes = 4;
	rig->settings.patterns = 0;
	rig->settings.last_value_bytes = 1;
	rig_start(rig, 1);
	stream = client(rig, 0, "");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_string_equal(rig_say(rig, stream, cases[i][0]), cases[i][1]);
}

static void a_stranger_may_connect_but_not_use_rooms(void **state)
{
	static const char *const commands[] = {
		"PUBLISH r x\n",   "SPUBLISH r x\n",	"SUBSCRIBE r s\n",   "PSUBSCRIBE *\n",
		"SSUBSCRIBE r\n",  "GET r\n",		"SET r x\n",	     "DEL r\n",
		"PUBSUB NUMPAT\n", "PUBSUB CHANNELS\n", "PUBSUB NUMSUB r\n",
	};
	struct rig *rig = *state;
	struct rig_stream *stream;

	rig->listeners[RIG_RESP_TCP].anonymous = ANONYMOUS_LOCAL;
	rig_start(rig, 1);
	stream = rig_connect(rig, 0, RIG_RESP_TCP, false);
	assert_string_equal(rig_say(rig, stream, "AUTH default x\nPING\n"), "+OK\r\n+PONG\r\n");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		assert_string_equal(rig_say(rig, stream, commands[i]),
				    "-NOAUTH this client may not use rooms without a token "
				    "(auth.anonymous)\r\n");
}

static void a_post_from_a_browser_runs_nothing(void **state)
{
	struct rig *rig = *state;

	rig_start(rig, 1);
	assert_true(client(rig, 0, "POST / HTTP/1.1\r\n\r\nPUBLISH r x\r\n")->is_gone);
	assert_true(client(rig, 0, "PUT / HTTP/1.1\r\nHost: a\r\n\r\nPUBLISH r x\r\n")->is_gone);
	assert_int_equal(rig_count(rig, messages_published), 0);
}

static void a_long_list_is_whole_or_refused(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *subscriber, *stream;
	char command[300];

	rig_start(rig, 2);
	subscriber = client(rig, 1, "");
	stream = client(rig, 0, "");
	for (unsigned i = 0; i < 1000; i++) {
		snprintf(command, sizeof(command), "SUBSCRIBE %0256u\n", i);
		rig_say(rig, subscriber, command);
	}
	assert_int_equal(strlen(rig_say(rig, stream, "PUBSUB CHANNELS\n")),
			 strlen("*1000\r\n") + 1000 * (256 + strlen("$256\r\n\r\n")));
	rig->settings.backlog_bytes = 200 * KIB;
	assert_contains(rig_say(rig, stream, "PUBSUB CHANNELS\n"), "limits.backlog");
}

/* The sanitizers and rig_stop() judge most of this. */
static void damaged_input_harms_only_its_sender(void **state)
{
	static const char script[] =
		"HELLO 3 SETNAME a\r\n*3\r\n$10\r\nPSUBSCRIBE\r\n$2\r\nr*\r\n$3\r\n[r]\r\n"
		"SSUBSCRIBE r \"\\x41\\n\" 'b\\''\n*3\r\n$7\r\nPUBLISH\r\n$1\r\nr\r\n$2\r\nhi\r\n"
		"SET r 1 PX 5\nCONFIG GET *\nCOMMAND INFO get x\nINFO all\nSUNSUBSCRIBE\nRESET\n";
	struct dice dice = dice_seeded(1);
	struct rig *rig = *state;

	rig_start(rig, 2);
	for (unsigned round = 0; round < 2000; round++) {
		uint8_t input[sizeof(script)];

		memcpy(input, script, sizeof(script));
		for (unsigned i = dice_roll(&dice, 6); i; i--)
			input[dice_roll(&dice, sizeof(input))] =
				(uint8_t)script[dice_roll(&dice, sizeof(script))];
		feed(rig, client(rig, round % 2, ""), bytes_of(input, sizeof(input)),
		     1 + dice_roll(&dice, sizeof(input)));
	}
	assert_in_range(rig_count(rig, closed_protocol), 100, 1900);
	assert_string_equal(rig_say(rig, client(rig, 0, ""), "PING\n"), "+PONG\r\n");
}

static void a_command_that_describes_the_server_takes_few_arguments(void **state)
{
	static const char *const commands[] = { "INFO", "CONFIG GET", "COMMAND INFO",
						"COMMAND DOCS" };
	struct rig *rig = *state;
	struct rig_stream *ann;

	rig_start(rig, 1);
	ann = client(rig, 0, "");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		char line[4 * KIB], *end = stpcpy(line, commands[i]);

		for (unsigned count = 0; count < 1024; count++)
			end = stpcpy(end, " x");
		stpcpy(end, "\n");
		assert_int_not_equal(rig_say(rig, ann, line)[0], '-');
		stpcpy(end, " x\n");
		assert_contains(rig_say(rig, ann, line), "' takes at most 1024 arguments\r\n");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_conversation_reads_the_same_however_it_is_cut),
		cmocka_unit_test(no_byte_of_a_long_command_is_checked_twice),
		rig_test(a_declared_size_is_refused_before_its_bytes_come),
		rig_test(a_command_of_many_large_words_has_a_limit),
		rig_test(a_dribbler_is_timed_out_even_if_it_subscribes),
		rig_test(a_pipeline_that_is_not_read_is_paused),
		rig_test(receipts_that_are_not_read_do_not_close_the_publisher),
		rig_test(one_batch_reaches_an_overlap_message_by_message),
		rig_test(an_answered_message_comes_before_a_later_reply),
		rig_test(shard_channels_are_apart_and_keep_nothing),
		rig_test(a_value_is_published_and_expires),
		rig_test(each_refusal_is_one_error_that_names_its_cause),
		rig_test(a_stranger_may_connect_but_not_use_rooms),
		rig_test(a_post_from_a_browser_runs_nothing),
		rig_test(a_long_list_is_whole_or_refused),
		rig_test(damaged_input_harms_only_its_sender),
		rig_test(a_command_that_describes_the_server_takes_few_arguments),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
