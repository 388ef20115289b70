/* Which worker gets a new connection. A number stands in for its descriptor. */
#include "tests/unit/support/dice.h"
#include "tests/unit/support/rig.h"
#include "tests/unit/support/unit.h"

static struct gate {
	struct porter porter;
	struct rig *rig;
	unsigned worker, served;
	struct rig_stream *last;
} gates[WORKERS_MAX];

static void admit(struct porter *porter, unsigned listener, int fd)
{
	struct gate *gate = container_of(porter, struct gate, porter);

	assert_int_equal(fd, 7);
	gate->last = rig_connect(gate->rig, gate->worker, listener, true);
	gate->served++;
}

static struct rig *start(void **state, unsigned workers)
{
	struct rig *rig = *state;

	rig_start(rig, workers);
	for (unsigned i = 0; i < workers; i++) {
		gates[i] = (struct gate){ .porter.admit = admit, .rig = rig, .worker = i };
		rig_shard(rig, i)->balance.porter = &gates[i].porter;
	}
	return rig;
}

/* No worker takes a turn meanwhile. */
static void accept_on(struct rig *rig, unsigned worker, unsigned count)
{
	while (count--)
		if (!balance_hand_over(rig_shard(rig, worker), RIG_CHAT_TCP, 7))
			admit(&gates[worker].porter, RIG_CHAT_TCP, 7);
}

static void work_for_a_second(struct rig *rig, unsigned percent_of_0, unsigned percent_of_1)
{
	for (unsigned ms = 0; ms < 1000; ms++) {
		rig_advance(rig, NS_PER_MS);
		balance_note_work(rig_shard(rig, 0), percent_of_0 * NS_PER_MS / 100, rig->now_ns);
		balance_note_work(rig_shard(rig, 1), percent_of_1 * NS_PER_MS / 100, rig->now_ns);
	}
}

static void a_storm_on_one_worker_is_split_before_the_other_wakes(void **state)
{
	struct rig *rig = start(state, 2);

	accept_on(rig, 0, 1000);
	rig_turn(rig, 1);
	assert_in_range(gates[1].served, 1, 64);
	rig_settle(rig);
	assert_in_range(gates[1].served, 490, 500);
	assert_int_equal(gates[0].served + gates[1].served, 1000);
	assert_int_equal(rig_count(rig, connections_handed_over), gates[1].served);
}

static void a_nearly_even_load_causes_no_hand_overs(void **state)
{
	struct rig *rig = start(state, 2);

	work_for_a_second(rig, 60, 50);
	for (unsigned i = 0; i < 300; i++)
		accept_on(rig, i % 2, 3);
	assert_int_equal(rig_count(rig, connections_handed_over), 0);
}

static void a_busy_worker_is_spared_but_a_storm_does_not_herd(void **state)
{
	struct rig *rig = start(state, 2);

	work_for_a_second(rig, 100, 0);
	assert_int_equal(rig_count(rig, worker_busy_ns), NS_PER_S);
	accept_on(rig, 0, 40);
	assert_int_equal(gates[0].served, 0);
	accept_on(rig, 0, 960);
	rig_settle(rig);
	assert_in_range(gates[0].served, 300, 350);
}

static void work_is_forgotten_while_a_worker_sleeps(void **state)
{
	struct rig *rig = start(state, 2);

	work_for_a_second(rig, 0, 100);
	rig_advance(rig, NS_PER_S);
	accept_on(rig, 0, 20);
	rig_settle(rig);
	assert_in_range(gates[0].served, 10, 12);
}

static void many_workers_end_up_level(void **state)
{
	struct rig *rig = start(state, 16);
	struct dice dice = dice_seeded(1);

	for (unsigned i = 0; i < 1600; i++)
		accept_on(rig, (unsigned)dice_roll(&dice, 16), 1);
	rig_settle(rig);
	for (unsigned i = 0; i < 16; i++)
		assert_in_range(gates[i].served, 90, 108);
}

static void one_worker_keeps_everything(void **state)
{
	accept_on(start(state, 1), 0, 100);
	assert_int_equal(gates[0].served, 100);
}

static void those_on_their_way_are_told_of_a_shutdown(void **state)
{
	struct rig *rig = start(state, 2);

	accept_on(rig, 0, 400);
	shard_close_sessions(rig_shard(rig, 1));
	assert_int_equal(gates[0].served + gates[1].served, 400);
	rig_settle(rig);
	assert_contains(rig_take(gates[1].last), close_reason_text(CLOSE_SHUTDOWN));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(a_storm_on_one_worker_is_split_before_the_other_wakes),
		rig_test(a_nearly_even_load_causes_no_hand_overs),
		rig_test(a_busy_worker_is_spared_but_a_storm_does_not_herd),
		rig_test(work_is_forgotten_while_a_worker_sleeps),
		rig_test(many_workers_end_up_level),
		rig_test(one_worker_keeps_everything),
		rig_test(those_on_their_way_are_told_of_a_shutdown),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
