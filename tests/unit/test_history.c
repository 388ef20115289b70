/* History, resuming and last values. */
#include "core/history.h"
#include "core/query.h"
#include "tests/unit/support/dice.h"
#include "tests/unit/support/probe.h"
#include "tests/unit/support/unit.h"

static const char *join_and_take(struct rig *rig, const char *room, struct join_request request)
{
	struct rig_stream *probe = probe_connect(rig, 0);
	const char *text;

	assert_int_equal(probe_join_with(rig, probe, room, request), REFUSAL_NONE);
	text = rig_take(probe);
	session_abort(probe_session(rig, probe));
	rig_settle(rig);
	return text;
}

static const char *resume(struct rig *rig, const char *room, uint64_t epoch, uint64_t sequence)
{
	return join_and_take(
		rig, room,
		(struct join_request){ .after = AFTER_POSITION, .position = { epoch, sequence } });
}

static const char *join_at_last_value(struct rig *rig, const char *room)
{
	return join_and_take(rig, room, (struct join_request){ .after = AFTER_LAST_VALUE });
}

static enum refusal set_last(struct rig *rig, struct rig_stream *probe, const char *room,
			     const char *text, uint64_t lifetime_ns)
{
	struct publication publication = { .room = bytes_of_text(room),
					   .message = bytes_of_text(text),
					   .is_last_value = true,
					   .lifetime_ns = lifetime_ns };

	return probe_publish_with(rig, probe, publication).refusal;
}

static void a_resume_is_whole_or_refused(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *publisher;
	uint64_t epoch;

	rig->settings.room_defaults.history_messages = 3;
	rig_start(rig, 2);
	publisher = probe_connect(rig, 1);
	probe_draft(rig, publisher, "r", "a");
	probe_draft(rig, publisher, "r", "b");
	probe_publish(rig, publisher, "r", "c");
	epoch = probe_publish(rig, publisher, "r", "d").first.epoch;

	assert_string_equal(resume(rig, "r", epoch, 4), "joined r@4\n");
	assert_string_equal(resume(rig, "r", epoch, 1), "joined r@1\nr#2 b\nr#3 c\nr#4 d\n");
	assert_string_equal(resume(rig, "r", epoch, 0), "joined r@4 gap\n");
	assert_string_equal(resume(rig, "r", epoch, 5), "joined r@4 gap\n");
	assert_string_equal(resume(rig, "r", epoch + 1, 3), "joined r@4 gap\n");
	assert_int_equal(rig_count(rig, resumes), 2);
	assert_int_equal(rig_count(rig, gaps), 3);
}

static void a_replay_runs_into_what_is_in_flight_with_no_repeat(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *publisher, *returner;
	struct join_request request = { .after = AFTER_POSITION };

	rig_start(rig, 2);
	probe_member(rig, 0, "r");
	publisher = probe_connect(rig, 1);
	request.position = probe_publish(rig, publisher, "r", "seen").first;
	probe_draft(rig, publisher, "r", "in the inbox");
	rig_turn(rig, 1);
	probe_draft(rig, publisher, "r", "live");
	returner = probe_connect(rig, 0);
	probe_join_with(rig, returner, "r", request);
	assert_string_equal(rig_take(returner), "joined r@1\nr#2 in the inbox\nr#3 live\n");
}

static void history_ages_out_and_takes_the_room_with_it(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *publisher;
	uint64_t epoch;

	rig->settings.room_defaults.history_age_ns = 10 * NS_PER_S;
	rig_start(rig, 2);
	publisher = probe_connect(rig, 1);
	epoch = probe_publish(rig, publisher, "r", "old").first.epoch;
	rig_advance(rig, 9 * NS_PER_S);
	probe_publish(rig, publisher, "r", "new");
	assert_string_equal(resume(rig, "r", epoch, 0), "joined r@0\nr#1 old\nr#2 new\n");
	rig->now_ns += NS_PER_S + 1;
	assert_string_equal(resume(rig, "r", epoch, 0), "joined r@2 gap\n");
	assert_string_equal(resume(rig, "r", epoch, 1), "joined r@1\nr#2 new\n");

	rig_advance(rig, 12 * NS_PER_S);
	assert_int_equal(rig->hub->usage.rooms, 0);
	assert_int_equal(history_used_bytes(rig->hub), 0);
	assert_int_equal(rig_shard(rig, 1)->heap.used_bytes, 0);
	assert_string_equal(resume(rig, "r", epoch, 2), "joined r@0 gap\n");
}

static void at_the_memory_limit_the_oldest_of_all_rooms_goes(void **state)
{
	static const char *const rooms[] = { "a", "b", "c", "a", "d" };
	struct rig *rig = *state;
	uint64_t epochs[ARRAY_SIZE(rooms)];

	rig->settings.history_bytes = 3 * KIB;
	rig_start(rig, 2);
	for (unsigned i = 0; i < ARRAY_SIZE(rooms); i++) {
		struct rig_stream *publisher = probe_connect(rig, i % 2);

		epochs[i] = probe_publish(rig, publisher, rooms[i], probe_filler(800)).first.epoch;
		assert_true(rig->hub->usage.history_bytes <= 3 * KIB);
		rig_advance(rig, NS_PER_MS);
	}
	assert_int_equal(rig_count(rig, history_evicted), 2);
	assert_string_equal(resume(rig, "a", epochs[0], 0), "joined a@2 gap\n");
	assert_contains(resume(rig, "a", epochs[0], 1), "a#2 x");
	assert_string_equal(resume(rig, "b", epochs[1], 0), "joined b@0 gap\n");
	assert_contains(resume(rig, "c", epochs[2], 0), "c#1 x");
}

/* Some rooms are far busier than others, so a stripe often has several of the oldest batches. */
static void workers_that_evict_in_steps_still_take_the_oldest_first(void **state)
{
	enum {
		WORKERS = 4,
		MESSAGES = 20000,
		BATCH_BYTES = 2 * KIB,
		LIMIT_BYTES = 32 * MIB
	};
	struct rig *rig = *state;
	struct rig_stream *publishers[WORKERS];
	struct dice dice = dice_seeded(1);
	uint64_t start_ns = rig->now_ns, evicted;

	rig->settings.history_bytes = LIMIT_BYTES;
	rig->settings.room_defaults.history_messages = MESSAGES;
	rig_start(rig, WORKERS);
	for (unsigned i = 0; i < WORKERS; i++)
		publishers[i] = probe_connect(rig, i);
	for (unsigned i = 0; i < MESSAGES; i++, rig->now_ns++) {
		char room[16];

		snprintf(room, sizeof(room), "%u", dice_roll(&dice, i % 2 ? 3 : 1000));
		probe_publish(rig, publishers[i % WORKERS], room, probe_filler(BATCH_BYTES / 2));
	}
	evicted = rig_count(rig, history_evicted);
	assert_int_equal(history_used_bytes(rig->hub), (MESSAGES - evicted) * BATCH_BYTES);
	assert_in_range(history_used_bytes(rig->hub), LIMIT_BYTES / 100 * 98, LIMIT_BYTES);
	for (unsigned i = 0; i < STRIPES; i++)
		list_for_each (node, &rig->hub->directory->stripes[i].history)
			assert_true(container_of(node, struct batch, in_stripe)->time_ns >=
				    start_ns + evicted);

	for (unsigned i = 0; i < WORKERS; i++)
		history_return_spare(rig_shard(rig, i));
	assert_int_equal(rig->hub->usage.history_bytes, (MESSAGES - evicted) * BATCH_BYTES);
}

static void a_message_too_large_to_keep_leaves_no_hole(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *publisher;
	uint64_t epoch;

	rig->settings.history_bytes = 4 * KIB;
	rig_start(rig, 1);
	publisher = probe_member(rig, 0, "r");
	epoch = probe_publish(rig, publisher, "r", "a").first.epoch;
	probe_publish(rig, publisher, "r", probe_filler(5 * KIB));
	probe_publish(rig, publisher, "r", "c");
	assert_string_equal(resume(rig, "r", epoch, 1), "joined r@3 gap\n");
	assert_string_equal(resume(rig, "r", epoch, 2), "joined r@2\nr#3 c\n");
}

static void a_replay_larger_than_a_backlog_is_a_gap_and_not_a_close(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *publisher;
	uint64_t epoch = 0;

	rig->settings.backlog_bytes = 10 * KIB;
	rig_start(rig, 1);
	publisher = probe_connect(rig, 0);
	for (unsigned i = 0; i < 4; i++)
		epoch = probe_publish(rig, publisher, "r", probe_filler(3 * KIB)).first.epoch;
	assert_string_equal(resume(rig, "r", epoch, 0), "joined r@4 gap\n");
	assert_contains(resume(rig, "r", epoch, 1), "r#4 x");
	assert_int_equal(rig_count(rig, closed_slow), 0);
}

static void the_first_rule_that_matches_sets_a_rooms_history(void **state)
{
	static const struct room_rule rules[] = {
		{ "secret.keep", { 1, NEVER, DELIVERY_ALL } },
		{ "secret.*", { 0, NEVER, DELIVERY_ALL } },
	};
	struct rig *rig = *state;
	struct rig_stream *publisher;

	rig->settings.room_rules = rules;
	rig->settings.room_rule_count = ARRAY_SIZE(rules);
	rig_start(rig, 1);
	publisher = probe_connect(rig, 0);
	probe_publish(rig, publisher, "secret.plan", "x");
	assert_int_equal(rig->hub->usage.rooms, 0);
	probe_publish(rig, publisher, "secret.keep", "x");
	assert_int_equal(rig->hub->usage.rooms, 1);
}

static void a_last_value_comes_with_all_that_followed_it(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *publisher;

	rig->settings.room_defaults.history_messages = 2;
	rig_start(rig, 2);
	publisher = probe_connect(rig, 1);
	probe_publish(rig, publisher, "r", "before");
	assert_string_equal(join_at_last_value(rig, "r"), "joined r@1\n");
	set_last(rig, publisher, "r", "state", 0);
	probe_publish(rig, publisher, "r", "+1");
	probe_publish(rig, publisher, "r", "+2");
	assert_string_equal(join_at_last_value(rig, "r"),
			    "joined r@1\nr#2 state\nr#3 +1\nr#4 +2\n");
	probe_publish(rig, publisher, "r", "+3");
	assert_string_equal(join_at_last_value(rig, "r"), "joined r@5 gap\nr#2 state\n");
}

static void at_their_limit_setting_a_last_value_fails_and_publishes_nothing(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *publisher, *member;
	bool had_one;

	rig->settings.last_value_bytes = KIB;
	rig_start(rig, 1);
	publisher = probe_connect(rig, 0);
	member = probe_member(rig, 0, "b");
	assert_int_equal(set_last(rig, publisher, "a", probe_filler(800), 0), REFUSAL_NONE);
	assert_int_equal(set_last(rig, publisher, "a", probe_filler(801), 0), REFUSAL_NONE);
	assert_int_equal(set_last(rig, publisher, "b", "lost", 0), REFUSAL_LAST_VALUES_FULL);
	query_clear_last_value(probe_session(rig, publisher), bytes_of_text("a"), &had_one);
	assert_true(had_one);
	assert_int_equal(set_last(rig, publisher, "b", "kept", 0), REFUSAL_NONE);
	assert_string_equal(rig_take(member), "b#1 kept\n");
}

static void a_last_value_keeps_its_room_until_its_lifetime_ends(void **state)
{
	struct rig *rig = *state;

	rig->settings.room_defaults.history_messages = 0;
	rig_start(rig, 1);
	set_last(rig, probe_connect(rig, 0), "r", "brief", 5 * NS_PER_S);
	rig_advance(rig, 4 * NS_PER_S);
	assert_string_equal(join_at_last_value(rig, "r"), "joined r@0\nr#1 brief\n");
	rig_advance(rig, 4 * NS_PER_S);
	assert_int_equal(rig->hub->usage.rooms, 0);
	assert_int_equal(rig->hub->usage.last_value_bytes, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(a_resume_is_whole_or_refused),
		rig_test(a_replay_runs_into_what_is_in_flight_with_no_repeat),
		rig_test(history_ages_out_and_takes_the_room_with_it),
		rig_test(at_the_memory_limit_the_oldest_of_all_rooms_goes),
		rig_test(workers_that_evict_in_steps_still_take_the_oldest_first),
		rig_test(a_message_too_large_to_keep_leaves_no_hole),
		rig_test(a_replay_larger_than_a_backlog_is_a_gap_and_not_a_close),
		rig_test(the_first_rule_that_matches_sets_a_rooms_history),
		rig_test(a_last_value_comes_with_all_that_followed_it),
		rig_test(at_their_limit_setting_a_last_value_fails_and_publishes_nothing),
		rig_test(a_last_value_keeps_its_room_until_its_lifetime_ends),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
