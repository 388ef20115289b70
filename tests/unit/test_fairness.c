/* No client makes a turn long. A quiet client is answered in every turn, so what happens between
 * two of its answers is what one turn does, and that is counted here in deliveries. */
#include <stdio.h>

#include "tests/unit/support/datagram_script.h"
#include "tests/unit/support/probe.h"
#include "tests/unit/support/unit.h"

#define MEMBERS 1000
#define BATCHES 400
/* A turn has two budgets, for requests and for the rest, and a batch can overshoot each. */
#define TURN_DELIVERIES_MAX (2 * (65536 + MEMBERS + 1))
#define TURNS_MAX 200

struct scene {
	struct rig *rig;
	struct rig_stream *quiet, *flooder;
	uint64_t delivered;
};

/* Worker 0 has a huge room, and the flooder is on worker 1. */
static struct scene set_scene(void **state)
{
	struct scene scene = { .rig = *state };

	scene.rig->settings.credit_bytes = 128 * KIB;
	if (!scene.rig->hub)
		rig_start(scene.rig, 2);
	for (unsigned i = 0; i < MEMBERS; i++)
		probe_member(scene.rig, 0, "huge");
	scene.quiet = rig_connect(scene.rig, 0, RIG_ECHO_TCP, true);
	scene.flooder = probe_connect(scene.rig, 1);
	return scene;
}

static struct rig_stream *client_that_said(struct scene *scene, enum rig_listener listener,
					   const char *opening)
{
	struct rig_stream *client = rig_connect(scene->rig, 0, listener, true);

	rig_say(scene->rig, client, opening);
	return client;
}

static void publish_batch(struct scene *scene, const char *text)
{
	probe_draft(scene->rig, scene->flooder, "huge", text);
	publish_commit(rig_shard(scene->rig, 1));
}

static void fill_inbox(struct scene *scene)
{
	for (unsigned i = 1; i < BATCHES; i++)
		publish_batch(scene, "x");
	publish_batch(scene, "last");
}

static void flood_with_all_credit(struct scene *scene)
{
	rig_turn(scene->rig, 1);
	while (publish_has_credit(probe_session(scene->rig, scene->flooder)))
		publish_batch(scene, "later");
}

static void feed(struct rig_stream *client, const char *text)
{
	stream_received(&client->stream, bytes_of_text(text));
}

static void answer_quiet_client(struct scene *scene)
{
	uint64_t before = scene->delivered;

	feed(scene->quiet, "?");
	shard_end_turn(scene->quiet->shard);
	assert_string_equal(rig_take(scene->quiet), "?");
	scene->delivered = rig_count(scene->rig, messages_delivered);
	assert_in_range(scene->delivered - before, 0, TURN_DELIVERIES_MAX);
	rig_shard(scene->rig, 0);
}

/* Returns where the answer is in all that the client has received. The flood never lets up. */
static const char *await_answer(struct scene *scene, struct rig_stream *client, const char *answer)
{
	for (unsigned turn = 0; turn < TURNS_MAX; turn++) {
		answer_quiet_client(scene);
		if (client->received && strstr(client->received, answer))
			break;
		flood_with_all_credit(scene);
	}
	assert_contains(client->received, answer);
	assert_true(rig_count(scene->rig, catch_up_pauses) > 0);
	return strstr(client->received, answer);
}

static void check_request(void **state, enum rig_listener listener, const char *opening,
			  const char *request, const char *answer)
{
	struct scene scene = set_scene(state);
	struct rig_stream *client = client_that_said(&scene, listener, opening);
	const char *answered, *last;

	fill_inbox(&scene);
	feed(client, request);
	answered = await_answer(&scene, client, answer);
	last = strstr(client->received, "last");
	assert_true(last && last < answered);
}

static void a_leave_waits_for_its_messages(void **state)
{
	check_request(state, RIG_CHAT_TCP, "/join huge\n", "/leave\n", "* left huge");
}

static void history_waits_for_live_messages(void **state)
{
	check_request(state, RIG_CHAT_TCP, "/join huge\n", "/history 0\n", "end of history");
}

static void a_quit_waits_for_its_messages(void **state)
{
	check_request(state, RIG_CHAT_TCP, "/join huge\n", "/quit\n", "* bye");
}

static void a_subscribers_command_waits_for_its_messages(void **state)
{
	check_request(state, RIG_RESP_TCP, "SUBSCRIBE huge\r\n", "PING\r\n", "pong");
}

static void a_new_pattern_waits_and_gets_nothing_older(void **state)
{
	struct scene scene = set_scene(state);
	struct rig_stream *client = client_that_said(&scene, RIG_RESP_TCP, "ECHO hi\r\n");

	client_that_said(&scene, RIG_RESP_TCP, "PSUBSCRIBE hug?\r\n");
	fill_inbox(&scene);
	feed(client, "PSUBSCRIBE hug?\r\n");
	await_answer(&scene, client, "psubscribe");
	rig_settle(scene.rig);
	assert_null(strstr(client->received, "last"));
	assert_int_equal(rig_count(scene.rig, resp_commands), 3);
}

static void a_subscribers_own_publishes_are_spread_over_turns(void **state)
{
	struct scene scene = set_scene(state);
	struct rig_stream *client =
		client_that_said(&scene, RIG_RESP_TCP, "HELLO 3\r\nSUBSCRIBE other\r\n");

	for (unsigned i = 0; i < BATCHES; i++)
		feed(client, "PUBLISH huge x\r\n");
	feed(client, "ECHO done\r\n");
	await_answer(&scene, client, "done");
}

static void a_datagram_leave_waits_too(void **state)
{
	struct client *client = client_in(*state, "r", WIRE_DELIVERY_ALL);
	struct scene scene = set_scene(state);

	fill_inbox(&scene);
	put_request(client, WIRE_LEAVE, "r");
	client->defers_turns = true;
	client_data(client);
	answer_quiet_client(&scene);
	assert_int_equal(client->answers, 1);
	rig_settle(scene.rig);
	assert_int_equal(client->answers, 2);
}

static void feed_names(struct rig_stream *client, const char *head, unsigned words, unsigned names)
{
	char start[64];

	snprintf(start, sizeof(start), "*%u\r\n%s", words + names, head);
	feed(client, start);
	while (names--)
		feed(client, "$1\r\nk\r\n");
}

static void long_lists_of_names_take_a_turn_each_and_longer_ones_are_refused(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *client;

	rig_start(rig, 1);
	client = rig_connect(rig, 0, RIG_RESP_TCP, true);
	for (unsigned i = 0; i < 3; i++)
		feed_names(client, "$3\r\nDEL\r\n", 1, 16384);
	feed_names(client, "$6\r\nPUBSUB\r\n$6\r\nNUMSUB\r\n", 2, 16385);
	assert_int_equal(rig_count(rig, resp_commands), 1);
	for (unsigned turn = 1; turn <= 3; turn++) {
		rig_turn(rig, 0);
		assert_int_equal(rig_count(rig, resp_commands), 1 + turn);
	}
	assert_string_equal(rig_take(client),
			    ":0\r\n:0\r\n:0\r\n"
			    "-ERR 'pubsub|numsub' takes at most 16384 arguments\r\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(a_leave_waits_for_its_messages),
		rig_test(history_waits_for_live_messages),
		rig_test(a_quit_waits_for_its_messages),
		rig_test(a_subscribers_command_waits_for_its_messages),
		rig_test(a_new_pattern_waits_and_gets_nothing_older),
		rig_test(a_subscribers_own_publishes_are_spread_over_turns),
		rig_test(a_datagram_leave_waits_too),
		rig_test(long_lists_of_names_take_a_turn_each_and_longer_ones_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
