/* Membership and delivery across workers. */
#include "tests/unit/support/probe.h"
#include "tests/unit/support/unit.h"

static const struct join_request plain = { 0 }, pattern = { .is_pattern = true };

static void members_on_every_worker_see_one_order(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *members[3];

	rig_start(rig, 3);
	for (unsigned i = 0; i < 3; i++)
		members[i] = probe_member(rig, i, "r");
	probe_draft(rig, members[0], "r", "a");
	probe_draft(rig, members[2], "r", "c");
	probe_draft(rig, members[1], "r", "b");
	rig_turn(rig, 2);
	rig_settle(rig);
	for (unsigned i = 0; i < 3; i++)
		assert_string_equal(rig_take(members[i]), "r#1 c\nr#2 a\nr#3 b\n");
}

static void a_publishers_order_holds_across_rooms(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *member, *publisher;

	rig_start(rig, 2);
	member = probe_member(rig, 0, "a");
	probe_join_with(rig, member, "b", plain);
	rig_take(member);
	publisher = probe_connect(rig, 1);
	probe_draft(rig, publisher, "a", "1");
	probe_draft(rig, publisher, "a", "2");
	probe_draft(rig, publisher, "b", "3");
	assert_int_equal(probe_publish(rig, publisher, "a", "4").receivers, 1);
	assert_string_equal(rig_take(member), "a#1 1\na#2 2\nb#1 3\na#3 4\n");
	assert_int_equal(rig_count(rig, batches_published), 3);
}

static void a_join_and_a_leave_cut_exactly_where_they_happen(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *leaver, *joiner, *publisher;

	rig_start(rig, 2);
	leaver = probe_member(rig, 0, "r");
	joiner = probe_connect(rig, 0);
	publisher = probe_connect(rig, 1);
	probe_draft(rig, publisher, "r", "still in the inbox");
	rig_turn(rig, 1);
	member_join(probe_session(rig, joiner),
		    &(struct join_request){ .room = bytes_of_text("r") });
	member_leave(probe_session(rig, leaver), bytes_of_text("r"), SPACE_ROOMS);
	probe_publish(rig, publisher, "r", "later");
	assert_string_equal(rig_take(leaver), "r#1 still in the inbox\n");
	assert_string_equal(rig_take(joiner), "joined r@1\nr#2 later\n");
}

static void a_batch_is_framed_once_for_all_members(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *publisher;

	rig_start(rig, 1);
	publisher = probe_connect(rig, 0);
	for (unsigned i = 0; i < 100; i++)
		rig_set_window(probe_member(rig, 0, "r"), 0);
	probe_publish(rig, publisher, "r", probe_filler(100 * KIB));
	assert_in_range(rig->hub->shards[0]->memory.held, 100 * KIB, 200 * KIB);
	assert_int_equal(rig_count(rig, messages_delivered), 100);
}

static void patterns_reach_and_count_their_members(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *wide, *narrow, *publisher;

	rig_start(rig, 2);
	wide = probe_connect(rig, 0);
	narrow = probe_connect(rig, 1);
	publisher = probe_connect(rig, 1);
	assert_int_equal(probe_publish(rig, publisher, "fx.eur", "0").receivers, 0);
	probe_join_with(rig, wide, "fx.*", pattern);
	probe_join_with(rig, narrow, "*.eur", pattern);
	assert_int_equal(probe_publish(rig, publisher, "fx.eur", "1").receivers, 2);
	assert_int_equal(probe_publish(rig, publisher, "fx.usd", "2").receivers, 1);
	member_leave(probe_session(rig, wide), bytes_of_text("fx.*"), SPACE_PATTERNS);
	assert_int_equal(probe_publish(rig, publisher, "fx.usd", "3").receivers, 0);
	assert_string_equal(rig_take(wide), "joined fx.*@0\nfx.*>fx.eur#2 1\nfx.*>fx.usd#1 2\n");
	assert_string_equal(rig_take(narrow), "joined *.eur@0\n*.eur>fx.eur#2 1\n");
}

static void presence_goes_only_to_those_who_ask(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *watcher, *other, *visitor;

	rig_start(rig, 2);
	other = probe_member(rig, 0, "r");
	visitor = probe_member(rig, 1, "r");
	session_rename(probe_session(rig, visitor), bytes_of_text("ann"));
	assert_int_equal(rig->hub->shards[1]->in_flight, 0);

	watcher = probe_connect(rig, 0);
	probe_join_with(rig, watcher, "r", (struct join_request){ .presence = PRESENCE_ALWAYS });
	session_rename(probe_session(rig, visitor), bytes_of_text("bea"));
	session_abort(probe_session(rig, visitor));
	rig_settle(rig);
	assert_string_equal(rig_take(watcher), "joined r@0\n-ann\n+bea\n-bea\n");
	assert_string_equal(rig_take(other), "");
}

static void casual_watchers_hear_nothing_of_a_crowd(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *watcher;

	rig_start(rig, 1);
	watcher = probe_connect(rig, 0);
	probe_join_with(rig, watcher, "r",
			(struct join_request){ .presence = PRESENCE_SMALL_ROOM });
	for (unsigned members = 2; members <= SMALL_ROOM_MEMBERS + 5; members++) {
		rig_take(watcher);
		probe_member(rig, 0, "r");
		assert_int_equal(*rig_take(watcher) == '+', members <= SMALL_ROOM_MEMBERS);
	}
}

static void the_latest_replaces_what_is_unsent(void **state)
{
	static const struct room_rule rule = { "ticks.*", { 100, NEVER, DELIVERY_LATEST } };
	struct rig *rig = *state;
	struct rig_stream *member, *keen;

	rig->settings.room_rules = &rule;
	rig->settings.room_rule_count = 1;
	rig_start(rig, 1);
	member = probe_member(rig, 0, "ticks.a");
	keen = probe_connect(rig, 0);
	probe_join_with(rig, keen, "ticks.a", (struct join_request){ .delivery = DELIVERY_ALL });
	rig_set_window(member, 1);
	probe_publish(rig, keen, "ticks.a", "1");
	probe_publish(rig, keen, "ticks.a", "2");
	probe_draft(rig, keen, "ticks.a", "3");
	probe_publish(rig, keen, "ticks.a", "4");

	rig_set_window(member, SIZE_MAX);
	rig_settle(rig);
	assert_string_equal(rig_take(member), "ticks.a#1 1\nticks.a#4 4\n");
	assert_string_equal(
		rig_take(keen),
		"joined ticks.a@0\nticks.a#1 1\nticks.a#2 2\nticks.a#3 3\nticks.a#4 4\n");
	assert_int_equal(rig_count(rig, messages_superseded), 2);
}

static void each_limit_on_joins_refuses_and_then_relents(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *first, *second;

	rig->settings.rooms = 2;
	rig->settings.patterns = 1;
	rig->settings.session_rooms = 3;
	rig->settings.memberships = 4;
	rig_start(rig, 1);
	first = probe_member(rig, 0, "a");
	second = probe_connect(rig, 0);
	assert_int_equal(probe_join_with(rig, first, "a", plain), REFUSAL_ALREADY_MEMBER);
	assert_int_equal(probe_join_with(rig, first, "b", plain), REFUSAL_NONE);
	assert_int_equal(probe_join_with(rig, first, "c", plain), REFUSAL_TOO_MANY_ROOMS);
	assert_int_equal(probe_publish(rig, first, "c", "x").refusal, REFUSAL_TOO_MANY_ROOMS);
	assert_int_equal(probe_join_with(rig, first, "a*", pattern), REFUSAL_NONE);
	assert_int_equal(probe_join_with(rig, first, "b*", pattern), REFUSAL_TOO_MANY_JOINS);
	assert_int_equal(probe_join_with(rig, second, "b*", pattern), REFUSAL_TOO_MANY_PATTERNS);
	assert_int_equal(probe_join_with(rig, second, "a*", pattern), REFUSAL_NONE);
	assert_int_equal(probe_join_with(rig, second, "a", plain), REFUSAL_WORKER_FULL);
	assert_int_equal(rig_count(rig, refused_limit), 5);

	session_abort(probe_session(rig, first));
	rig_settle(rig);
	assert_int_equal(rig->hub->usage.rooms, 0);
	assert_int_equal(probe_join_with(rig, second, "c", plain), REFUSAL_NONE);
}

static void sizes_are_refused_just_over_their_limits(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *probe;

	rig_start(rig, 1);
	probe = probe_connect(rig, 0);
	assert_int_equal(probe_publish(rig, probe, "", "x").refusal, REFUSAL_BAD_ROOM);
	assert_int_equal(probe_publish(rig, probe, probe_filler(256), "").refusal, REFUSAL_NONE);
	assert_int_equal(probe_publish(rig, probe, probe_filler(257), "").refusal,
			 REFUSAL_BAD_ROOM);
	assert_int_equal(probe_publish(rig, probe, "r", probe_filler(MIB)).refusal, REFUSAL_NONE);
	assert_int_equal(probe_publish(rig, probe, "r", probe_filler(MIB + 1)).refusal,
			 REFUSAL_TOO_LARGE);
}

static void the_limit_on_connections_covers_all_workers(void **state)
{
	struct rig *rig = *state;

	rig->settings.connections = 2;
	rig_start(rig, 2);
	probe_connect(rig, 0);
	probe_connect(rig, 1);
	assert_null(rig_connect(rig, 0, RIG_CHAT_TCP, true));
	assert_int_equal(rig_count(rig, sessions_refused), 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(members_on_every_worker_see_one_order),
		rig_test(a_publishers_order_holds_across_rooms),
		rig_test(a_join_and_a_leave_cut_exactly_where_they_happen),
		rig_test(a_batch_is_framed_once_for_all_members),
		rig_test(patterns_reach_and_count_their_members),
		rig_test(presence_goes_only_to_those_who_ask),
		rig_test(casual_watchers_hear_nothing_of_a_crowd),
		rig_test(the_latest_replaces_what_is_unsent),
		rig_test(each_limit_on_joins_refuses_and_then_relents),
		rig_test(sizes_are_refused_just_over_their_limits),
		rig_test(the_limit_on_connections_covers_all_workers),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
