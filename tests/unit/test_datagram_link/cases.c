#include "tests/unit/support/unit.h"
#include "tests/unit/test_datagram_link/network.h"

#define DELAY_NS (10 * NS_PER_MS)
#define FULL 1169 /* a message that fills its packet */

static struct network network;
static struct end *const client = &network.client, *const server = &network.server;

/* The client sends, and the server only acknowledges. */
static uint64_t transfer(struct conditions conditions, uint32_t messages)
{
	network_start(&network, conditions);
	client->to_send = messages;
	return network_finish(&network);
}

static struct conditions random_conditions(uint32_t seed)
{
	struct dice dice = dice_seeded(seed);
	struct conditions conditions = { .seed = seed };

	conditions.first_sequence = UINT32_MAX - dice_roll(&dice, 600);
	conditions.parity_group = seed % 2 ? 0 : 1 + dice_roll(&dice, WIRE_GROUP_MAX);
	conditions.delay_ns = 1 + dice_roll(&dice, seed % 3 ? 100 * NS_PER_MS : 100 * NS_PER_US);
	conditions.jitter_ns = dice_roll(&dice, conditions.delay_ns) * dice_roll(&dice, 3);
	conditions.loss_percent = dice_roll(&dice, 40);
	conditions.repeat_percent = dice_roll(&dice, 20);
	conditions.pause_percent = dice_roll(&dice, 3);
	return conditions;
}

static void all_arrives_through_loss_repeats_reordering_pauses_and_wrap(void **state UNUSED)
{
	for (uint32_t seed = 1; seed <= 200; seed++) {
		network_start(&network, random_conditions(seed));
		client->to_send = 1000;
		server->to_send = seed % 5 * 250;
		network_finish(&network);
	}
}

static void a_clean_path_carries_each_packet_once(void **state UNUSED)
{
	transfer((struct conditions){ .delay_ns = DELAY_NS, .message_bytes = FULL }, 5000);
	assert_int_equal(client->packets[WIRE_DATA], 5000);
	assert_int_equal(client->link.congestion.window, WIRE_WINDOW);
}

static bool loses_tenth(const struct wire_packet *packet, unsigned earlier)
{
	return packet->type == WIRE_DATA && earlier == 9;
}

static void only_the_lost_packet_is_repaired_and_in_one_round_trip(void **state UNUSED)
{
	uint64_t took_ns = transfer((struct conditions){ .delay_ns = DELAY_NS,
							 .message_bytes = FULL,
							 .loses = loses_tenth },
				    16);

	assert_int_equal(client->packets[WIRE_DATA], 17);
	assert_int_equal(client->events[LINK_REPAIRED], 1);
	assert_int_equal(took_ns, 3 * DELAY_NS);
	assert_true(client->link.congestion.window < CONGESTION_WINDOW_INITIAL);
}

static void a_loss_that_one_packet_follows_is_found_by_time(void **state UNUSED)
{
	transfer((struct conditions){ .delay_ns = DELAY_NS,
				      .message_bytes = FULL,
				      .loses = loses_tenth },
		 11);
	assert_int_equal(client->events[LINK_REPAIRED], 1);
	assert_int_equal(client->events[LINK_PROBED], 0);
}

static void a_lost_last_packet_is_repaired_by_a_probe(void **state UNUSED)
{
	transfer((struct conditions){ .delay_ns = DELAY_NS,
				      .message_bytes = FULL,
				      .loses = loses_tenth },
		 10);
	assert_int_equal(client->packets[WIRE_DATA], 11);
	assert_int_equal(client->events[LINK_PROBED], 1);
}

/* Of 16 packets, the first 10, and then the repair of each. */
static bool loses_a_run_twice(const struct wire_packet *packet, unsigned earlier)
{
	return packet->type == WIRE_DATA && (earlier < 10 || (earlier >= 16 && earlier < 26));
}

static void one_probe_finds_all_lost_repairs_after_the_path_got_shorter(void **state UNUSED)
{
	network_start(&network, (struct conditions){ .delay_ns = DELAY_NS,
						     .message_bytes = FULL,
						     .loses = loses_a_run_twice });
	client->to_send = 16;
	network_run_until(&network, network.now_ns + 3 * DELAY_NS);
	assert_int_equal(client->events[LINK_REPAIRED], 10);
	network.conditions.delay_ns /= 10;
	network_finish(&network);
	assert_int_equal(client->events[LINK_PROBED], 1);
}

static void parity_repairs_a_loss_with_no_round_trip(void **state UNUSED)
{
	/* The tenth packet is in the middle of a group, at the end of one, and alone in one. */
	for (uint8_t group = 1; group <= WIRE_GROUP_MAX; group++) {
		struct conditions conditions = { .delay_ns = DELAY_NS,
						 .parity_group = group,
						 .loses = loses_tenth };

		assert_int_equal(transfer(conditions, 18), DELAY_NS);
		assert_int_equal(server->events[LINK_RECOVERED], 1);
		assert_int_equal(client->events[LINK_REPAIRED] + client->events[LINK_PROBED], 0);
	}
}

static void ten_percent_loss_each_way_still_moves_100000_messages_in_seconds(void **state UNUSED)
{
	struct conditions conditions = { .delay_ns = NS_PER_MS / 2,
					 .loss_percent = 10,
					 .message_bytes = 64 };

	assert_in_range(transfer(conditions, 100000), 1, 3 * NS_PER_S);
	assert_in_range(server->events[LINK_DROP_REPEATED], 0, client->packets[WIRE_DATA] / 20);
}

static void a_bottleneck_is_filled_but_not_flooded(void **state UNUSED)
{
	struct conditions conditions = { .delay_ns = DELAY_NS,
					 .packet_ns = NS_PER_MS / 2,
					 .queue_packets = 20,
					 .message_bytes = FULL };

	assert_in_range(transfer(conditions, 10000), 5 * NS_PER_S, 5500 * NS_PER_MS);
	assert_in_range(client->events[LINK_REPAIRED], 1, 200);
}

static void a_window_is_spread_over_its_round_trip(void **state UNUSED)
{
	network_start(&network, (struct conditions){ .delay_ns = DELAY_NS, .message_bytes = FULL });
	client->to_send = 2000;
	network_finish(&network);
	network.now_ns += NS_PER_S;
	client->to_send += WIRE_WINDOW;
	network_run_until(&network, network.now_ns);
	assert_in_range(client->sent - 2000, 16, WIRE_WINDOW / 4);
	network_run_until(&network, network.now_ns + 2 * DELAY_NS - 1);
	assert_int_equal(client->sent, client->to_send);
	network_finish(&network);
}

static void a_long_round_trip_is_learnt_from_single_packets(void **state UNUSED)
{
	network_start(&network, (struct conditions){ .delay_ns = 300 * NS_PER_MS });
	while (client->to_send < 20) {
		client->to_send++;
		network_run_until(&network, network.now_ns + 10 * NS_PER_S);
	}
	assert_in_range(client->events[LINK_PROBED], 1, 3);
	network_finish(&network);
}

static void a_dead_path_is_probed_seldom_and_recovers(void **state UNUSED)
{
	network_start(&network, (struct conditions){ .delay_ns = DELAY_NS, .loss_percent = 100 });
	client->to_send = 1000;
	network_run_until(&network, network.now_ns + 30 * NS_PER_S);
	assert_in_range(client->events[LINK_PROBED], 28, 35);
	assert_int_equal(client->link.congestion.window, CONGESTION_WINDOW_MIN);
	network.conditions.loss_percent = 0;
	network_finish(&network);
}

static void a_pause_stops_the_sender_and_a_lost_end_of_it_does_not(void **state UNUSED)
{
	network_start(&network, (struct conditions){ .delay_ns = DELAY_NS, .message_bytes = FULL });
	client->to_send = 1000;
	server->paused_until_ns = network.now_ns + 5 * NS_PER_S;
	network_run_until(&network, server->paused_until_ns - 1);
	assert_int_equal(client->packets[WIRE_DATA], WIRE_WINDOW);
	assert_int_equal(client->link.sender.acked, 0);

	network.conditions.loss_percent = 100;
	network_run_until(&network, server->paused_until_ns);
	assert_int_equal(server->received, WIRE_WINDOW);
	network.conditions.loss_percent = 0;
	network_finish(&network);
}

static void a_receiver_with_no_memory_still_gets_everything(void **state UNUSED)
{
	network_start(
		&network,
		(struct conditions){ .delay_ns = DELAY_NS, .loss_percent = 5, .parity_group = 4 });
	server->is_out_of_memory = true;
	client->to_send = 500;
	network_finish(&network);
	assert_true(server->events[LINK_DROP_UNHELD] > 0);
}

static void what_lies_outside_the_window_is_dropped(void **state UNUSED)
{
	struct wire_packet data = { .type = WIRE_DATA, .body = bytes_of("\x81\0", 3) };

	network_start(&network, (struct conditions){ 0 });
	data.sequence = WIRE_WINDOW;
	link_receive(&server->link, &data, network.now_ns);
	data.sequence = 1;
	data.ack = 1;
	link_receive(&server->link, &data, network.now_ns);
	assert_int_equal(server->events[LINK_DROP_WINDOW], 2);
	assert_int_equal(server->allocations, 0);
	assert_true(link_is_settled(&server->link));
}

static void loose_packets_never_go_backwards_or_repeat(void **state UNUSED)
{
	network_start(&network, (struct conditions){ .first_sequence = UINT32_MAX - 50,
						     .jitter_ns = 3 * NS_PER_MS,
						     .repeat_percent = 100 });
	for (unsigned i = 0; i < 100; i++, network.now_ns += NS_PER_MS)
		link_send_loose(&client->link, bytes_of("\x81\0", 3), network.now_ns);
	network_finish(&network);
	assert_in_range(server->received_loose, 50, 99);
	assert_int_equal(server->events[LINK_DROP_STALE], 200 - server->received_loose);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(all_arrives_through_loss_repeats_reordering_pauses_and_wrap),
		cmocka_unit_test(a_clean_path_carries_each_packet_once),
		cmocka_unit_test(only_the_lost_packet_is_repaired_and_in_one_round_trip),
		cmocka_unit_test(a_loss_that_one_packet_follows_is_found_by_time),
		cmocka_unit_test(a_lost_last_packet_is_repaired_by_a_probe),
		cmocka_unit_test(one_probe_finds_all_lost_repairs_after_the_path_got_shorter),
		cmocka_unit_test(parity_repairs_a_loss_with_no_round_trip),
		cmocka_unit_test(ten_percent_loss_each_way_still_moves_100000_messages_in_seconds),
		cmocka_unit_test(a_bottleneck_is_filled_but_not_flooded),
		cmocka_unit_test(a_window_is_spread_over_its_round_trip),
		cmocka_unit_test(a_long_round_trip_is_learnt_from_single_packets),
		cmocka_unit_test(a_dead_path_is_probed_seldom_and_recovers),
		cmocka_unit_test(a_pause_stops_the_sender_and_a_lost_end_of_it_does_not),
		cmocka_unit_test(a_receiver_with_no_memory_still_gets_everything),
		cmocka_unit_test(what_lies_outside_the_window_is_dropped),
		cmocka_unit_test(loose_packets_never_go_backwards_or_repeat),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
