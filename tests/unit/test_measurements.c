/* What the workers measure: latencies, queue depths, their pulse, and the busiest rooms. */
#include "proto/admin/exposition.h"
#include "tests/unit/support/dice.h"
#include "tests/unit/support/probe.h"
#include "tests/unit/support/unit.h"

static void a_bucket_ends_exactly_at_its_bound(void **state UNUSED)
{
	assert_int_equal(latency_bucket(0), 0);
	for (unsigned bucket = 0; bucket < LATENCY_BOUNDS; bucket++) {
		assert_int_equal(latency_bucket(latency_bound_us(bucket) * NS_PER_US), bucket);
		assert_int_equal(latency_bucket(latency_bound_us(bucket) * NS_PER_US + 1),
				 bucket + 1);
	}
	assert_int_equal(latency_bucket(UINT64_MAX), LATENCY_BOUNDS);
}

static void assert_seconds(uint64_t ns, const char *expected)
{
	char text[32] = "";
	struct writer out = writer_over(text, sizeof(text) - 1);

	exposition_put_seconds(&out, ns);
	assert_string_equal(text, expected);
}

static void seconds_are_written_exactly(void **state UNUSED)
{
	assert_seconds(0, "0");
	assert_seconds(1, "0.000000001");
	assert_seconds(1048576 * NS_PER_US, "1.048576");
	assert_seconds(20 * NS_PER_S, "20");
}

/* As the worker's loop does. */
static bool take_timed_turn(struct rig *rig, unsigned worker, uint64_t length_us)
{
	struct shard *shard = rig->hub->shards[worker];
	uint64_t began_ns = rig->now_ns;
	bool worked = rig_turn(rig, worker);

	rig->now_ns += length_us * NS_PER_US;
	if (worked)
		stopwatch_end_turn(&shard->stopwatch, &shard->counters, began_ns, rig->now_ns);
	return worked;
}

static const struct latency *deliveries_of(const struct rig *rig, unsigned worker)
{
	return &rig->hub->shards[worker]->stopwatch.latencies[LATENCY_OF_delivery];
}

static void a_delivery_includes_the_wait_for_another_worker(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *publisher;

	rig_start(rig, 2);
	probe_member(rig, 1, "room");
	publisher = probe_connect(rig, 0);
	probe_draft(rig, publisher, "room", "one");
	probe_draft(rig, publisher, "room", "two");
	take_timed_turn(rig, 0, 500);
	take_timed_turn(rig, 1, 20);
	assert_int_equal(deliveries_of(rig, 0)->sum_ns, 0);
	assert_int_equal(deliveries_of(rig, 1)->sum_ns, 2 * 520 * NS_PER_US);
	assert_int_equal(deliveries_of(rig, 1)->buckets[latency_bucket(520 * NS_PER_US)], 2);
}

static void a_huge_room_is_timed_to_its_last_member_and_a_quiet_one_is_not(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *quiet, *last = NULL;
	uint64_t turns = 0;

	rig_start(rig, 1);
	quiet = probe_member(rig, 0, "quiet");
	for (unsigned i = 0; i < 500; i++)
		last = probe_member(rig, 0, "huge");
	probe_draft(rig, quiet, "huge", "news");
	probe_draft(rig, quiet, "quiet", "hello");
	for (; !*rig_take(last); turns++)
		assert_true(take_timed_turn(rig, 0, 10));
	assert_in_range(turns, 5, 50);
	assert_int_equal(deliveries_of(rig, 0)->sum_ns, (1 + turns) * 10 * NS_PER_US);
}

static void too_many_stamps_lose_no_message_and_flatter_none(void **state UNUSED)
{
	struct stamps stamps = { 0 };

	for (uint64_t i = 0; i < STAMPS_MAX + 9; i++)
		stamps_add(&stamps, (struct stamp){ .since_ns = i, .messages = 1 });
	assert_int_equal(stamps.count, STAMPS_MAX);
	assert_int_equal(stamps.items[STAMPS_MAX - 1].messages, 10);
	assert_int_equal(stamps.items[STAMPS_MAX - 1].since_ns, STAMPS_MAX - 1);
}

static void take_vitals(struct rig *rig, unsigned worker)
{
	vitals_take(rig_shard(rig, worker), (struct ring_depths){ 0 });
}

static void gauges_show_what_waits(void **state)
{
	struct rig *rig = *state;
	const _Atomic uint64_t *gauges;
	struct rig_stream *publisher;

	rig_start(rig, 2);
	gauges = rig->hub->shards[1]->vitals.gauges;
	for (unsigned i = 0; i < 500; i++)
		probe_member(rig, 1, "huge");
	publisher = probe_connect(rig, 0);
	for (unsigned i = 0; i < 3; i++) {
		probe_draft(rig, publisher, "huge", "news");
		rig_turn(rig, 0);
	}
	take_vitals(rig, 1);
	assert_int_equal(gauges[GAUGE_inbox_letters], 3);
	assert_int_equal(gauges[GAUGE_memberships], 500);
	rig_turn(rig, 1);
	take_vitals(rig, 1);
	assert_int_equal(gauges[GAUGE_inbox_letters], 0);
	assert_in_range(gauges[GAUGE_unflushed_sessions], 400, 499);
	assert_int_not_equal(gauges[GAUGE_backlog_bytes], 0);
	rig_settle(rig);
	take_vitals(rig, 1);
	assert_int_equal(gauges[GAUGE_unflushed_sessions], 0);
}

static void a_worker_with_no_pulse_is_stuck(void **state)
{
	struct rig *rig = *state;

	rig_start(rig, 2);
	rig->now_ns += VITALS_STUCK_NS + 1;
	take_vitals(rig, 0);
	assert_false(vitals_is_stuck(rig->hub, 0, rig->now_ns));
	assert_false(vitals_is_stuck(rig->hub, 0, rig->now_ns - 1));
	assert_true(vitals_is_stuck(rig->hub, 1, rig->now_ns));
}

static void a_rooms_rate_is_summed_over_workers_and_then_forgotten(void **state)
{
	struct rig *rig = *state;
	struct busiest_list list;

	rig_start(rig, 2);
	rig->now_ns += 2 * NS_PER_S;
	for (unsigned worker = 0; worker < 2; worker++) {
		struct rig_stream *member = probe_member(rig, worker, "room");

		for (unsigned i = 0; i < 10; i++)
			probe_draft(rig, member, "room", "four");
		rig_settle(rig);
		take_vitals(rig, worker);
	}
	vitals_busiest_rooms(rig->hub, &list);
	assert_int_equal(list.count, 1);
	assert_int_equal(list.rooms[0].messages, 10);
	assert_int_equal(list.rooms[0].bytes, 40);
	assert_int_equal(list.rooms[0].members, 2);
	take_vitals(rig, 0);
	take_vitals(rig, 1);
	vitals_busiest_rooms(rig->hub, &list);
	assert_int_equal(list.count, 0);
}

/* Three rooms that share a set have a tenth of the traffic, and a million others have the rest. */
static void assert_busy_rooms_stand_out(uint32_t seed)
{
	static struct busiest busiest;
	struct dice dice = dice_seeded(seed);
	struct busiest_list list;
	uint64_t sent[3] = { 0 };

	for (unsigned i = 0; i < 100000; i++) {
		bool is_busy = dice_chance(&dice, 10);
		uint64_t room = is_busy ? dice_roll(&dice, 3) : 1000 + dice_roll(&dice, 1000000);
		struct room_traffic traffic = { .hash = is_busy ? room * BUSIEST_SETS : room,
						.name = bytes_of(&room, sizeof(room)),
						.messages = 1 + dice_roll(&dice, 4) };

		busiest_note(&busiest, &traffic);
		if (is_busy)
			sent[room] += traffic.messages;
	}
	busiest_take(&busiest, &list);
	assert_int_equal(list.count, BUSIEST_LISTED);
	for (unsigned i = 0; i < 3; i++) {
		uint64_t room = list.rooms[i].hash / BUSIEST_SETS;

		assert_in_range(room, 0, 2);
		assert_memory_equal(list.rooms[i].name, &room, sizeof(room));
		assert_in_range(list.rooms[i].messages, sent[room] * 99 / 100, sent[room]);
		assert_true(list.rooms[i].messages >= list.rooms[i + 1].messages);
	}
}

static void busy_rooms_stand_out_among_a_million(void **state UNUSED)
{
	for (uint32_t seed = 0; seed < 20; seed++)
		assert_busy_rooms_stand_out(seed);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_bucket_ends_exactly_at_its_bound),
		cmocka_unit_test(seconds_are_written_exactly),
		rig_test(a_delivery_includes_the_wait_for_another_worker),
		rig_test(a_huge_room_is_timed_to_its_last_member_and_a_quiet_one_is_not),
		cmocka_unit_test(too_many_stamps_lose_no_message_and_flatter_none),
		rig_test(gauges_show_what_waits),
		rig_test(a_worker_with_no_pulse_is_stuck),
		rig_test(a_rooms_rate_is_summed_over_workers_and_then_forgotten),
		cmocka_unit_test(busy_rooms_stand_out_among_a_million),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
