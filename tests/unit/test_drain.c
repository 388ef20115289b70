/* The pace of a drain, on a fake clock. tests/system/test_drain.py has each protocol's words. */
#include "tests/unit/support/rig.h"
#include "tests/unit/support/unit.h"

#define MEMBERS 1000
#define HOST " HTTP/1.1\r\nHost: localhost\r\n"

static struct rig_stream *members[MEMBERS];

static struct rig *start(void **state, unsigned count)
{
	struct rig *rig = *state;

	rig->settings.connections = 2 * (uint64_t)MEMBERS;
	rig_start(rig, 1);
	for (unsigned i = 0; i < count; i++)
		members[i] = rig_connect(rig, 0, RIG_CHAT_TCP, true);
	rig_settle(rig);
	return rig;
}

static void drain_over(struct rig *rig, uint64_t seconds)
{
	drain_begin(rig_shard(rig, 0), rig->now_ns, rig->now_ns + seconds * NS_PER_S);
}

static void members_go_evenly_over_the_time(void **state)
{
	struct rig *rig = start(state, MEMBERS);

	drain_over(rig, 10);
	assert_int_equal(rig_shard(rig, 0)->drain.left, MEMBERS);
	rig_advance(rig, 2 * NS_PER_MS);
	for (unsigned second = 1; second <= 10; second++) {
		rig_advance(rig, NS_PER_S);
		assert_int_equal(rig_count(rig, closed_drained), second * MEMBERS / 10);
	}
	for (unsigned i = 0; i < MEMBERS; i++)
		assert_contains(rig_take(members[i]), "draining; try again");
	rig_advance(rig, 10 * NS_PER_S);
	assert_int_equal(rig_shard(rig, 0)->drain.left, 0);
}

static void a_turn_closes_only_so_many(void **state)
{
	struct rig *rig = start(state, MEMBERS);

	drain_over(rig, 0);
	rig->now_ns += NS_PER_S;
	rig_turn(rig, 0);
	assert_in_range(rig_count(rig, closed_drained), 1, MEMBERS / 4);
	rig_advance(rig, 20 * NS_PER_MS);
	assert_int_equal(rig_count(rig, closed_drained), MEMBERS);
}

static void a_cancel_keeps_the_rest_and_a_new_time_moves_the_end(void **state)
{
	struct rig *rig = start(state, 10);

	drain_over(rig, 10);
	rig_advance(rig, 3500 * NS_PER_MS);
	assert_null(rig_connect(rig, 0, RIG_CHAT_TCP, true));
	drain_cancel(rig_shard(rig, 0));
	rig_advance(rig, 20 * NS_PER_S);
	assert_int_equal(rig_count(rig, closed_drained), 3);
	assert_non_null(rig_connect(rig, 0, RIG_CHAT_TCP, true));
	drain_over(rig, 1000);
	drain_over(rig, 1);
	rig_advance(rig, 1002 * NS_PER_MS);
	assert_int_equal(rig_count(rig, closed_drained), 11);
}

static void nobody_escapes_while_a_review_turns_the_list(void **state)
{
	struct rig *rig = start(state, MEMBERS);

	drain_over(rig, 10);
	for (unsigned i = 0; i < 10; i++) {
		rig_advance(rig, NS_PER_S);
		screen_review_sessions(rig_shard(rig, 0));
		for (unsigned j = MEMBERS - 10 * (i + 1); j < MEMBERS - 10 * i; j++)
			if (!members[j]->is_gone)
				session_abort(&members[j]->stream.session);
	}
	rig_advance(rig, 10 * NS_PER_S);
	assert_int_equal(shard_session_count(rig_shard(rig, 0)), 0);
	assert_int_equal(rig_shard(rig, 0)->drain.left, 0);
}

static void http_finishes_old_connections_and_refuses_new_ones(void **state)
{
	struct rig *rig = start(state, 0);
	struct rig_stream *old = rig_connect(rig, 0, RIG_HTTP_TCP, true);
	struct rig_stream *joiner = rig_connect(rig, 0, RIG_HTTP_TCP, true), *late;
	const char *answer;

	drain_over(rig, 10);
	late = rig_connect(rig, 0, RIG_HTTP_TCP, true);
	answer = rig_say(rig, old, "POST /rooms/a" HOST "Content-Length: 1\r\n\r\nx");
	assert_contains(answer, "\"position\"");
	assert_contains(answer, "Connection: close");
	assert_contains(rig_say(rig, joiner, "GET /rooms/a" HOST "\r\n"), " 503 ");
	rig_advance(rig, 20 * NS_PER_S);
	assert_int_equal(rig_shard(rig, 0)->drain.left, 0);
	answer = rig_say(rig, late, "GET /healthz" HOST "\r\n");
	assert_contains(answer, " 503 ");
	assert_contains(answer, "Retry-After: 1\r\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(members_go_evenly_over_the_time),
		rig_test(a_turn_closes_only_so_many),
		rig_test(a_cancel_keeps_the_rest_and_a_new_time_moves_the_end),
		rig_test(nobody_escapes_while_a_review_turns_the_list),
		rig_test(http_finishes_old_connections_and_refuses_new_ones),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
