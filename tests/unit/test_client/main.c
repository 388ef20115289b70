/* libyodel's state machine. Ann listens and Bob talks, unless a test says otherwise. */
#include <errno.h>
#include <stdio.h>

#include "tests/unit/support/unit.h"
#include "tests/unit/test_client/stage.h"

#define assert_notes(player, expected) assert_string_equal(stage_notes(player), expected)
#define stage_test(test) cmocka_unit_test_setup_teardown(test, stage_set_up, stage_tear_down)

static struct player *const ann = &stage.ann, *const bob = &stage.bob;

static void join_as(struct player *player, const char *room, struct yodel_join_options options)
{
	assert_int_equal(client_join(&player->client, room, &options), 0);
}

static void join(struct player *player, const char *room, uint64_t flags)
{
	join_as(player, room, (struct yodel_join_options){ .flags = flags });
	assert_contains(stage_notes(player), "joined");
}

static int try_publish(const char *text, uint64_t tag, uint64_t flags)
{
	return client_publish(&bob->client, "r", bytes_of_text(text), tag,
			      &(struct yodel_publish_options){ .flags = flags });
}

static void say(const char *text, uint64_t tag)
{
	assert_int_equal(try_publish(text, tag, 0), 0);
}

static void cut_off(struct player *player, bool is_cut_off)
{
	player->is_deaf = player->is_mute = is_cut_off;
	stage_run(2 * STAGE_TIMEOUT_NS);
}

static void outcomes_keep_their_order_around_a_message_that_is_too_large(void **state UNUSED)
{
	char large[WIRE_DATAGRAM_DEFAULT] = "";

	memset(large, 'x', wire_message_max(WIRE_DATAGRAM_DEFAULT) + 1);
	say("a", 1);
	say(large, 2);
	say(large + 1, 3);
	assert_int_equal(try_publish(large + 1, 4, YODEL_PUBLISH_NO_ACK), -EMSGSIZE);
	assert_notes(bob, "published r #1; refused r #2; published r #3; ");
}

static void an_outage_is_made_good_from_history(void **state UNUSED)
{
	join(ann, "r", 0);
	join(ann, "r*", YODEL_JOIN_PATTERN);
	say("a", 0);
	assert_contains(stage_notes(ann), "message r* r bob a; ");
	cut_off(ann, true);
	say("b", 0);
	cut_off(ann, false);
	assert_notes(ann, "disconnected; connected ann; resumed r; message r bob b; "
			  "resumed r*; gap r*; ");
}

static void a_restart_is_a_gap(void **state UNUSED)
{
	join(ann, "r", 0);
	stage_restart_server();
	stage_run(STAGE_TIMEOUT_NS);
	say("a", 0);
	assert_notes(ann, "disconnected; connected ann; resumed r; gap r; message r bob a; ");
}

static void what_was_sent_is_unknown_and_what_was_not_waits(void **state UNUSED)
{
	join(ann, "r", 0);
	bob->is_deaf = true;
	say("a", 1);
	stage_run(STAGE_TIMEOUT_NS);
	assert_notes(bob, "unknown r #1; disconnected; ");
	say("b", 2);
	assert_int_equal(try_publish("c", 3, YODEL_PUBLISH_NO_ACK), -ENOTCONN);
	cut_off(bob, false);
	assert_notes(bob, "connected bob; published r #2; ");
	assert_notes(ann, "message r bob a; message r bob b; ");
}

static void closing_settles_every_request(void **state UNUSED)
{
	say("a", 1);
	client_advance(&bob->client, stage.rig.now_ns);
	say("b", 2);
	client_close(&bob->client);
	assert_notes(bob, "unknown r #1; refused r #2; ");
	assert_int_equal(try_publish("c", 3, 0), -ESHUTDOWN);
	assert_int_equal(stage.rig.hub->usage.sessions, 1);
}

static void the_queue_is_bounded(void **state UNUSED)
{
	stage_reopen(bob, (struct yodel_options){ .queue_bytes = 1 });
	say("a", 1);
	assert_int_equal(try_publish("b", 2, 0), -EAGAIN);
	assert_contains(stage_notes(bob), "published r #1; ");
	say("b", 2);
}

static void a_final_refusal_is_not_retried(void **state UNUSED)
{
	stage_reopen(bob, (struct yodel_options){ .name = "b b" });
	say("a", 1);
	assert_notes(bob, "refused r #1; closed; ");
	assert_int_equal(bob->last.reason, YODEL_REASON_CLOSE_BAD_OPTION);
	assert_int_equal(client_deadline_ns(&bob->client), NEVER);
}

static void attempts_back_off_to_a_ceiling(void **state UNUSED)
{
	uint64_t now_ns = stage.rig.now_ns, wait_ns = 0;

	stage_reopen(bob, (struct yodel_options){ 0 });
	for (unsigned attempt = 0; attempt < 100; attempt++) {
		client_advance(&bob->client, now_ns += wait_ns);
		client_unreachable(&bob->client, ECONNREFUSED, now_ns);
		wait_ns = client_deadline_ns(&bob->client) - now_ns;
		assert_in_range(wait_ns / NS_PER_MS, 50 << MIN(attempt, 6), 100 << MIN(attempt, 6));
	}
}

static void a_session_outlives_a_move_a_pause_and_a_lull(void **state UNUSED)
{
	join(ann, "r", 0);
	ann->port = 50000;
	client_set_paused(&ann->client, true);
	say("a", 0);
	say("b", 0);
	stage_run(5 * STAGE_TIMEOUT_NS);
	assert_notes(ann, "");
	client_set_paused(&ann->client, false);
	assert_notes(ann, "message r bob a; message r bob b; ");
	assert_int_equal(rig_count(&stage.rig, datagram_migrations), 1);
}

static void last_values_are_set_read_and_cleared(void **state UNUSED)
{
	say("a", 0);
	assert_int_equal(try_publish("b", 0, YODEL_PUBLISH_LAST_VALUE), 0);
	stage_notes(bob);
	join_as(ann, "r", (struct yodel_join_options){ .after = YODEL_AFTER_LAST_VALUE });
	assert_notes(ann, "joined r; message r bob b; ");
	client_query(&ann->client, WIRE_GET_LAST, "r", 1);
	client_query(&ann->client, WIRE_CLEAR_LAST, "r", 2);
	client_query(&ann->client, WIRE_GET_LAST, "r", 3);
	assert_notes(ann, "last r bob b #1; done r #1; done r #2; done r #3; ");
}

static void latest_delivery_gives_the_newest_once(void **state UNUSED)
{
	join_as(ann, "r", (struct yodel_join_options){ .delivery = YODEL_DELIVERY_LATEST });
	assert_notes(ann, "joined r; ");
	assert_int_equal(try_publish("a", 0, YODEL_PUBLISH_NO_ACK), 0);
	assert_int_equal(try_publish("b", 0, YODEL_PUBLISH_NO_ACK), 0);
	assert_notes(ann, "message r bob b; ");
	assert_notes(bob, "");
}

static void a_stray_loose_message_makes_no_hole(void **state UNUSED)
{
	uint8_t datagram[128];
	struct writer out = writer_over(datagram, sizeof(datagram));
	struct wire_from from = { .room = bytes_of_text("r"), .sender = bytes_of_text("bob") };

	join(ann, "r", 0);
	from.position = position_from_public(ann->last.position);
	from.position.sequence += 2;
	wire_put_head(&out, &(struct wire_packet){ .type = WIRE_LOOSE,
						   .from_server = true,
						   .id = ann->client.id });
	wire_put_from(&out, &from);
	wire_put_frame(&out, WIRE_MESSAGE, bytes_of_text("early"));
	client_receive(&ann->client, writer_bytes(&out), stage.rig.now_ns);
	say("a", 0);
	assert_notes(ann, "message r bob a; ");
}

static void an_old_last_value_follows_a_gap(void **state UNUSED)
{
	assert_int_equal(try_publish("old", 0, YODEL_PUBLISH_LAST_VALUE), 0);
	for (unsigned i = 0; i < 200; i++) {
		say("later", 0);
		stage_notes(bob);
	}
	join_as(ann, "r",
		(struct yodel_join_options){ .after = YODEL_AFTER_LAST_VALUE,
					     .delivery = YODEL_DELIVERY_LATEST });
	assert_notes(ann, "joined r; gap r; message r bob old; ");
	cut_off(ann, true);
	cut_off(ann, false);
	assert_notes(ann, "disconnected; connected ann; resumed r; ");
}

static void presence_tells_who_is_there(void **state UNUSED)
{
	join(ann, "r", YODEL_JOIN_PRESENCE);
	join(bob, "r", 0);
	client_query(&ann->client, WIRE_WHO, "r", 1);
	assert_notes(ann, "came r bob; member r ann #1; member r bob #1; done r #1; ");
	assert_int_equal(client_leave(&bob->client, "r", 0), 0);
	assert_notes(ann, "went r bob; ");
}

static void own_messages_are_not_replayed(void **state UNUSED)
{
	join(bob, "r", YODEL_JOIN_SKIP_OWN);
	say("a", 1);
	assert_notes(bob, "published r #1; ");
	cut_off(bob, true);
	cut_off(bob, false);
	assert_notes(bob, "disconnected; connected bob; resumed r; ");
}

static void leave_and_come_back(struct player *player, const struct yodel_event *event)
{
	if (event->type != YODEL_MESSAGE)
		return;
	assert_int_equal(client_leave(&player->client, "r", 0), 0);
	assert_int_equal(client_leave(&player->client, "r", 0), -ENOENT);
	join_as(player, "r", (struct yodel_join_options){ 0 });
}

static void a_handler_may_leave_and_join(void **state UNUSED)
{
	join(ann, "r", 0);
	assert_int_equal(client_join(&ann->client, "r", &(struct yodel_join_options){ 0 }),
			 -EEXIST);
	ann->react = leave_and_come_back;
	say("a", 0);
	say("b", 0);
	assert_notes(ann, "message r bob a; joined r; ");
}

static void a_refused_join_is_forgotten(void **state UNUSED)
{
	stage.rig.settings.session_rooms = 1;
	stage_restart_server();
	stage_run(STAGE_TIMEOUT_NS);
	join(ann, "r", 0);
	join_as(ann, "s", (struct yodel_join_options){ 0 });
	assert_notes(ann, "join-refused s; ");
	assert_int_equal(ann->last.reason, YODEL_REASON_TOO_MANY_JOINS);
	assert_int_equal(client_leave(&ann->client, "s", 0), -ENOENT);
}

static void inject_stray_answer(const struct wire_id *id)
{
	uint8_t datagram[64];
	struct writer out = writer_over(datagram, sizeof(datagram));

	wire_put_head(&out,
		      &(struct wire_packet){ .type = WIRE_DATA, .from_server = true, .id = *id });
	wire_put_published(&out, &(struct wire_published){ .count = 1 });
	client_receive(&ann->client, writer_bytes(&out), stage.rig.now_ns);
}

static void a_stray_answer_ends_only_its_own_session(void **state UNUSED)
{
	inject_stray_answer(&bob->client.id);
	assert_notes(ann, "");
	inject_stray_answer(&ann->client.id);
	assert_int_equal(ann->last.reason, YODEL_REASON_BAD_SERVER);
	assert_notes(ann, "disconnected; connected ann; ");
}

static unsigned heard, acknowledged;

static void count_in_order(struct player *player UNUSED, const struct yodel_event *event)
{
	char expected[201];

	assert_int_equal(event->reason, YODEL_REASON_NONE);
	if (event->type == YODEL_PUBLISHED)
		assert_int_equal(event->tag, acknowledged++);
	if (event->type != YODEL_MESSAGE)
		return;
	assert_int_equal(event->len, snprintf(expected, sizeof(expected), "%200u", heard++));
	assert_memory_equal(event->data, expected, event->len);
}

static void heavy_loss_is_repaired_with_and_without_parity(void **state UNUSED)
{
	char text[201];

	stage_reopen(bob, (struct yodel_options){ .flags = YODEL_OPEN_FEC });
	join(ann, "r", 0);
	ann->react = bob->react = count_in_order;
	stage.loss_percent = 10;
	for (unsigned i = 0; i < 3000; i++) {
		snprintf(text, sizeof(text), "%200u", i);
		say(text, i);
	}
	stage_run(10 * NS_PER_S);
	assert_int_equal(heard, 3000);
	assert_int_equal(acknowledged, 3000);
	assert_true(rig_count(&stage.rig, datagram_parity_recoveries) > 0);
	assert_true(rig_count(&stage.rig, datagram_repairs) > 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		stage_test(outcomes_keep_their_order_around_a_message_that_is_too_large),
		stage_test(an_outage_is_made_good_from_history),
		stage_test(a_restart_is_a_gap),
		stage_test(what_was_sent_is_unknown_and_what_was_not_waits),
		stage_test(closing_settles_every_request),
		stage_test(the_queue_is_bounded),
		stage_test(a_final_refusal_is_not_retried),
		stage_test(attempts_back_off_to_a_ceiling),
		stage_test(a_session_outlives_a_move_a_pause_and_a_lull),
		stage_test(last_values_are_set_read_and_cleared),
		stage_test(latest_delivery_gives_the_newest_once),
		stage_test(a_stray_loose_message_makes_no_hole),
		stage_test(an_old_last_value_follows_a_gap),
		stage_test(presence_tells_who_is_there),
		stage_test(own_messages_are_not_replayed),
		stage_test(a_handler_may_leave_and_join),
		stage_test(a_refused_join_is_forgotten),
		stage_test(a_stray_answer_ends_only_its_own_session),
		stage_test(heavy_loss_is_repaired_with_and_without_parity),
	};

	return cmocka_run_group_tests(tests, NULL, NULL) | run_shared_tests();
}
