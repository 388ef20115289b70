/* A flood or a huge room is flushed in slices, and a quiet room is served in between. */
#include "tests/unit/support/probe.h"
#include "tests/unit/support/unit.h"

#define CROWD 1000

static struct rig_stream *crowd[CROWD];

static void gather_crowd(struct rig *rig, unsigned count)
{
	for (unsigned i = 0; i < count; i++)
		crowd[i] = probe_member(rig, 0, "busy");
}

static unsigned count_served(unsigned count)
{
	unsigned served = 0;

	for (unsigned i = 0; i < count; i++)
		served += !crowd[i]->stream.session.output.unsent;
	return served;
}

static void assert_quiet_room_overtakes(struct rig *rig, unsigned members, size_t message_len)
{
	struct rig_stream *loud = probe_connect(rig, 0), *quiet = probe_member(rig, 0, "quiet");

	gather_crowd(rig, members);
	probe_draft(rig, loud, "busy", probe_filler(message_len));
	probe_draft(rig, quiet, "quiet", "hello");
	rig_turn(rig, 0);
	assert_string_equal(rig_take(quiet), "quiet#1 hello\n");
	assert_in_range(count_served(members), 1, members / 4);
	rig_settle(rig);
	for (unsigned i = 0; i < members; i++)
		assert_int_equal(strlen(rig_take(crowd[i])), strlen("busy#1 \n") + message_len);
}

static void a_quiet_room_does_not_wait_for_a_huge_one(void **state)
{
	rig_start(*state, 1);
	assert_quiet_room_overtakes(*state, CROWD, 10);
}

static void a_quiet_room_does_not_wait_for_large_messages(void **state)
{
	rig_start(*state, 1);
	assert_quiet_room_overtakes(*state, 20, 200 * KIB);
}

static void a_publisher_gets_its_credit_back_when_the_round_ends(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *loud;

	rig_start(rig, 1);
	loud = probe_connect(rig, 0);
	gather_crowd(rig, CROWD);
	probe_draft(rig, loud, "busy", "news");
	while (rig_turn(rig, 0) && count_served(CROWD) < CROWD)
		assert_int_not_equal(loud->stream.session.in_flight, 0);
	assert_int_equal(loud->stream.session.in_flight, 0);
}

static void members_that_keep_up_outlast_many_publishers_of_a_huge_room(void **state)
{
	struct rig *rig = *state;

	rig->settings.backlog_bytes = 16 * KIB;
	rig_start(rig, 1);
	gather_crowd(rig, CROWD);
	for (unsigned i = 0; i < 100; i++) {
		probe_draft(rig, crowd[i], "busy", probe_filler(900));
		rig_turn(rig, 0);
	}
	rig_settle(rig);
	assert_int_equal(rig_count(rig, closed_slow), 0);
	assert_contains(rig_take(crowd[CROWD - 1]), "busy#100 x");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(a_quiet_room_does_not_wait_for_a_huge_one),
		rig_test(a_quiet_room_does_not_wait_for_large_messages),
		rig_test(a_publisher_gets_its_credit_back_when_the_round_ends),
		rig_test(members_that_keep_up_outlast_many_publishers_of_a_huge_room),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
