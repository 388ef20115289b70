/* How the server takes a datagram session's requests, and what it delivers. */
#include <stdio.h>

#include "tests/unit/support/datagram_script.h"
#include "tests/unit/support/dice.h"
#include "tests/unit/support/unit.h"

#define SETTLE_NS (100 * NS_PER_MS)

static void publish_text(struct client *client, const char *room, const char *text)
{
	put_to(client, room);
	put_publish(client, text);
	client_data(client);
}

static void publish_zeros(struct client *client, const char *room, size_t size)
{
	put_to(client, room);
	put_publish_of(client, size);
	client_data(client);
}

static void answers_come_in_the_order_of_their_requests(void **state)
{
	struct client *client = client_connected(*state);

	put_publish(client, "before any TO");
	put_to(client, "room");
	put_publish(client, "a");
	put_publish(client, "b");
	put_publish_of(client, 1170);
	put_publish(client, "c");
	wire_put_frame(&client->frames, 0x3f, bytes_of_text("unknown"));
	put_request(client, WIRE_LEAVE, "room");
	put_request(client, WIRE_WHO, "room");
	put_to(client, "");
	put_publish(client, "d");
	assert_string_equal(client_data(client), "DATA(REFUSED:2 PUBLISHED:2 REFUSED:8 PUBLISHED:1 "
						 "REFUSED:1 REFUSED:7 DONE:0 REFUSED:4)");
}

static void a_faulty_to_never_leaves_the_earlier_room_in_force(void **state)
{
	struct client *client = client_connected(*state);
	char long_name[ROOM_NAME_MAX + 100] = "";

	memset(long_name, 'x', sizeof(long_name) - 1);
	put_to(client, "room");
	wire_put_to(&client->frames, &(struct wire_to){ .target = { 0x80, bytes_of_text("new") } });
	put_publish(client, "a");
	wire_put_frame(&client->frames, WIRE_TO, bytes_of_text("?"));
	put_publish(client, "b");
	put_to(client, long_name);
	put_publish(client, "c");
	assert_string_equal(client_data(client), "DATA(REFUSED:1 REFUSED:2 REFUSED:4)");
}

static void a_pattern_that_asks_for_a_replay_is_refused(void **state)
{
	struct client *client = client_connected(*state);
	struct wire_join join = { { WIRE_FLAG_PATTERN, bytes_of_text("*") },
				  .after = WIRE_AFTER_LAST_VALUE };

	wire_put_join(&client->frames, &join);
	assert_string_equal(client_data(client), "DATA(REFUSED:1)");
}

static void put_random_request(struct client *client, struct dice *dice, uint8_t type)
{
	uint8_t body[24] = { (uint8_t)dice_roll(dice, 5), 0, 1,
			     (uint8_t)('a' + dice_roll(dice, 3)) };

	for (unsigned i = 4; i < 7; i++)
		body[i] = (uint8_t)dice_roll(dice, 4);
	if (dice_chance(dice, 10))
		dice_fill(dice, body, sizeof(body));
	wire_put_frame(&client->frames, type,
		       bytes_of(body, dice_chance(dice, 80) ? sizeof(body) : dice_roll(dice, 24)));
}

static void every_random_request_gets_exactly_one_answer(void **state)
{
	struct client *client = client_connected(*state);
	struct dice dice = dice_seeded(1);
	unsigned requests = 0;

	for (unsigned packet = 0; packet < 5000; packet++) {
		for (unsigned frames = 1 + dice_roll(&dice, 8); frames; frames--) {
			uint8_t type = (uint8_t)dice_roll(&dice, WIRE_CLEAR_LAST + 2);

			put_random_request(client, &dice, type);
			requests += type != WIRE_TO;
		}
		client_data(client);
		assert_int_equal(client->answers, requests);
		rig_advance(client->rig, NS_PER_MS);
	}
	assert_true(rig_count(client->rig, joins) > 100);
}

static void a_retried_publish_is_stored_once(void **state)
{
	struct client *client = client_connected(*state);

	for (unsigned i = 0; i < 3; i++) {
		client->next_out = 0;
		put_to(client, "room");
		put_publish(client, "once");
		assert_string_equal(client_data(client), i ? "ACK:1" : "DATA(PUBLISHED:1)");
	}
	assert_int_equal(rig_count(client->rig, messages_published), 1);
}

/* Its credit comes back only when worker 1, which has the room's member, takes a turn. */
static struct client *starving_publisher(struct rig *rig, struct client **member)
{
	struct client *publisher;

	rig->settings.credit_bytes = 1;
	*member = client_new(rig, "192.0.2.7");
	(*member)->worker = 1;
	client_hello(*member);
	client_connect(*member);
	wire_put_join(&(*member)->frames,
		      &(struct wire_join){ .target.room = bytes_of_text("room") });
	client_data(*member);
	publisher = client_connected(rig);
	publisher->defers_turns = true;
	return publisher;
}

static void without_credit_a_packet_is_held_and_not_acknowledged(void **state)
{
	struct rig *rig = *state;
	struct client *member, *publisher = starving_publisher(rig, &member);

	put_to(publisher, "room");
	put_publish(publisher, "a");
	put_publish(publisher, "b");
	client_data(publisher);
	put_publish(publisher, "c");
	client_data(publisher);
	rig_turn(rig, 0);
	assert_string_equal(client_heard(publisher), "DATA(PUBLISHED:1) ACK:0");
	rig_settle(rig);
	assert_string_equal(client_heard(member),
			    "DATA(FROM MESSAGE:a) DATA(FROM MESSAGE:b) DATA(FROM MESSAGE:c)");
	assert_int_equal(publisher->answers, 3);
}

static void without_credit_a_loose_publish_is_dropped(void **state)
{
	struct rig *rig = *state;
	struct client *member, *publisher = starving_publisher(rig, &member);

	put_to(publisher, "room");
	put_publish(publisher, "a");
	put_publish(publisher, "b");
	client_loose(publisher);
	rig_settle(rig);
	assert_string_equal(client_heard(member), "DATA(FROM MESSAGE:a)");
	assert_string_equal(client_heard(publisher), "");
	assert_int_equal(rig_count(rig, drop_datagram_no_credit), 1);
}

static void a_loose_packet_has_a_room_of_its_own(void **state)
{
	struct client *client = client_in(*state, "link", WIRE_DELIVERY_ALL);

	put_to(client, "link");
	client_data(client);
	put_publish(client, "nowhere");
	assert_string_equal(client_loose(client), "");
	put_to(client, "other");
	put_publish(client, "loose");
	assert_string_equal(client_loose(client), "");
	put_publish(client, "kept");
	assert_string_equal(client_data(client), "DATA(PUBLISHED:1 FROM MESSAGE:kept)");
	assert_int_equal(rig_count(client->rig, drop_datagram_malformed), 1);
}

static void parity_from_a_client_stands_in_for_its_packet(void **state)
{
	struct client *client = client_new(*state, "192.0.2.7");

	client->terms.parity_group = UINT8_MAX;
	client_hello(client);
	client_connect(client);
	put_request(client, WIRE_WHO, "room");
	assert_string_equal(
		client_send(client, (struct wire_packet){ .type = WIRE_PARITY,
							  .group = 1,
							  .lengths = (uint16_t)client->frames.len,
							  .body = writer_bytes(&client->frames) }),
		"DATA(DONE:0) PARITY");
	assert_int_equal(rig_count(client->rig, datagram_parity_recoveries), 1);
}

static void an_idle_member_holds_no_buffer(void **state)
{
	struct rig *rig = *state;
	struct client *member = client_in(rig, "room", WIRE_DELIVERY_ALL);
	struct client *publisher = client_connected(rig);

	publish_zeros(publisher, "room", 1000);
	client_ask_close(publisher);
	assert_true(rig_shard(rig, 0)->memory.held > 1000);
	client_ack(member);
	assert_int_equal(rig_shard(rig, 0)->memory.held, 0);
}

static void packets_ahead_of_their_turn_count_against_the_memory_limit(void **state)
{
	struct rig *rig = *state;
	struct client *bystander, *hoarder;

	rig->settings.memory_bytes = 100 * KIB;
	bystander = client_in(rig, "room", WIRE_DELIVERY_ALL);
	hoarder = client_connected(rig);
	for (hoarder->next_out = 1; hoarder->next_out < WIRE_WINDOW;) {
		put_publish_of(hoarder, 1000);
		client_data(hoarder);
	}
	assert_string_equal(client_ping(hoarder), "CLOSE:3");
	assert_string_equal(client_ping(bystander), "ACK:1");
}

static void the_latest_is_sent_loosely_and_again_once_it_has_settled(void **state)
{
	struct rig *rig = *state;
	struct client *member = client_in(rig, "room", WIRE_DELIVERY_LATEST);
	struct client *publisher = client_connected(rig);

	publish_text(publisher, "room", "a");
	rig_advance(rig, SETTLE_NS - NS_PER_MS);
	publish_text(publisher, "room", "b");
	rig_advance(rig, SETTLE_NS - NS_PER_MS);
	assert_string_equal(client_heard(member), "LOOSE(FROM MESSAGE:a) LOOSE(FROM MESSAGE:b)");
	rig_advance(rig, NS_PER_MS);
	assert_string_equal(client_heard(member), "DATA(FROM MESSAGE:b)");
}

static void the_latest_is_paced_and_what_waits_is_replaced(void **state)
{
	struct rig *rig = *state;
	struct client *member = client_connected(rig), *publisher = client_connected(rig);

	wire_put_join(&member->frames, &(struct wire_join){ .target.room = bytes_of_text("room"),
							    .delivery = WIRE_DELIVERY_LATEST });
	client_data(member);
	for (unsigned i = 0; i < 100; i++)
		publish_text(publisher, "room", i < 99 ? "old" : "new");
	assert_in_range(rig_count(rig, messages_superseded), 50, 99);
	client_heard(member);
	rig_advance(rig, 2 * NS_PER_MS);
	assert_string_equal(client_heard(member), "LOOSE(FROM MESSAGE:new)");
}

static void a_stalled_member_of_the_latest_only_is_never_slow(void **state)
{
	struct rig *rig = *state;
	struct client *member, *publisher;

	rig->settings.backlog_bytes = 4 * KIB;
	member = client_in(rig, "room", WIRE_DELIVERY_LATEST);
	publisher = client_connected(rig);
	put_to(publisher, "room");
	client_data(publisher);
	/* None of these fits a LOOSE packet with its FROM. */
	for (unsigned i = 0; i < 1000; i++) {
		put_publish_of(publisher, i < 999 ? 1160 : 1169);
		client_data(publisher);
		rig_advance(rig, NS_PER_MS);
	}
	client_heard(member);
	assert_contains(client_ack(member), "MESSAGE*1169");
	assert_int_equal(rig_count(rig, closed_slow), 0);
}

static void who_names_no_more_than_its_limit(void **state)
{
	struct rig *rig = *state;
	struct client *client = client_connected(rig);

	for (unsigned i = 0; i <= WIRE_WHO_MAX; i++) {
		struct rig_stream *stream = rig_connect(rig, 1, RIG_CHAT_TCP, true);
		char lines[128];

		snprintf(lines, sizeof(lines), "/nick %0*u\n/join room\n", MEMBER_NAME_MAX, i);
		rig_say(rig, stream, lines);
	}
	put_request(client, WIRE_WHO, "room");
	client_data(client);
	for (unsigned i = 0; i < 100 && !client->answers; i++) {
		client_ack(client);
		rig_advance(rig, NS_PER_MS);
	}
	assert_int_equal(client->answers, 1);
	assert_int_equal(client->names, WIRE_WHO_MAX);
}

static void a_stopping_server_answers_before_it_closes(void **state)
{
	struct rig *rig = *state;
	struct client *client = client_connected(rig);

	client->defers_turns = true;
	publish_text(client, "room", "last words");
	shard_close_sessions(rig_shard(rig, 0));
	rig_settle(rig);
	assert_string_equal(client_heard(client), "DATA(PUBLISHED:1) CLOSE:5");
}

static void a_packet_that_crosses_a_close_does_not_hurry_it(void **state)
{
	struct rig *rig = *state;
	struct client *client = client_connected(rig);

	client->defers_turns = true;
	publish_text(client, "room", "last words");
	shard_close_sessions(rig_shard(rig, 0));
	assert_string_equal(client_ack(client), "");
	assert_int_equal(rig_count(rig, drop_datagram_closed), 1);
	rig_settle(rig);
	assert_string_equal(client_heard(client), "DATA(PUBLISHED:1) CLOSE:5");
	assert_string_equal(client_ack(client), "CLOSE:5");
}

static void a_flood_of_who_is_spread_over_turns(void **state)
{
	struct rig *rig = *state;
	struct client *client = client_connected(rig);

	for (unsigned i = 0; i < WIRE_WHO_MAX; i++)
		rig_say(rig, rig_connect(rig, 1, RIG_CHAT_TCP, true), "/join room\n");
	for (unsigned i = 0; i < 40; i++)
		put_request(client, WIRE_WHO, "room");
	client->defers_turns = true;
	client_data(client);
	assert_int_equal(rig_count(rig, request_pauses), 1);
	for (unsigned i = 0; i < 1000 && client->answers < 40; i++) {
		client_ack(client);
		rig_advance(rig, NS_PER_MS);
	}
	assert_int_equal(client->names, 40 * WIRE_WHO_MAX);
}

static void a_stopping_server_opens_no_session(void **state)
{
	struct rig *rig = *state;
	struct client *client = client_new(rig, "127.0.0.1");

	shard_close_sessions(rig_shard(rig, 0));
	client_hello(client);
	assert_string_equal(client_connect(client), "CLOSE:5");
	assert_int_equal(rig->hub->usage.sessions, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(answers_come_in_the_order_of_their_requests),
		rig_test(a_faulty_to_never_leaves_the_earlier_room_in_force),
		rig_test(a_pattern_that_asks_for_a_replay_is_refused),
		rig_test(every_random_request_gets_exactly_one_answer),
		rig_test(a_retried_publish_is_stored_once),
		rig_test(without_credit_a_packet_is_held_and_not_acknowledged),
		rig_test(without_credit_a_loose_publish_is_dropped),
		rig_test(a_loose_packet_has_a_room_of_its_own),
		rig_test(parity_from_a_client_stands_in_for_its_packet),
		rig_test(an_idle_member_holds_no_buffer),
		rig_test(packets_ahead_of_their_turn_count_against_the_memory_limit),
		rig_test(the_latest_is_sent_loosely_and_again_once_it_has_settled),
		rig_test(the_latest_is_paced_and_what_waits_is_replaced),
		rig_test(a_stalled_member_of_the_latest_only_is_never_slow),
		rig_test(who_names_no_more_than_its_limit),
		rig_test(a_flood_of_who_is_spread_over_turns),
		rig_test(a_stopping_server_answers_before_it_closes),
		rig_test(a_packet_that_crosses_a_close_does_not_hurry_it),
		rig_test(a_stopping_server_opens_no_session),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
