/* Rooms carried from one hub to another. */
#include <stdlib.h>

#include "core/snapshot.h"
#include "tests/unit/support/dice.h"
#include "tests/unit/support/probe.h"
#include "tests/unit/support/unit.h"

static struct error error;
static char *saved;
static size_t saved_len;

/* Stops the rig as an upgrade does, and leaves a fresh one, with other secrets, to be started. */
static void save_and_replace(struct rig *rig)
{
	FILE *file;
	uint64_t now_ns = rig->now_ns;

	free(saved);
	file = open_memstream(&saved, &saved_len);
	for (unsigned i = 0; i < rig->hub->shard_count; i++)
		shard_close_sessions(rig_shard(rig, i));
	rig_settle(rig);
	assert_int_equal(snapshot_save(rig->hub, now_ns, file, &error), 0);
	fclose(file);
	rig_stop(rig);
	rig_init(rig);
	rig->now_ns = now_ns;
	rig->secrets.first_epoch += 1000000;
	rig->secrets.hash_key[0] ^= 0xff;
}

static int start_from(struct rig *rig, const void *snapshot, size_t len)
{
	FILE *file = fmemopen((void *)snapshot, len, "r");
	int status;

	rig_start(rig, 3);
	status = snapshot_load(rig->hub, rig->now_ns, file, &error);
	fclose(file);
	return status;
}

static void carry_over(struct rig *rig)
{
	save_and_replace(rig);
	assert_int_equal(start_from(rig, saved, saved_len), 0);
}

static const char *join(struct rig *rig, const char *room, struct join_request request)
{
	struct rig_stream *probe = probe_connect(rig, 1);

	assert_int_equal(probe_join_with(rig, probe, room, request), REFUSAL_NONE);
	return rig_take(probe);
}

static const char *resume(struct rig *rig, const char *room, struct position after)
{
	return join(rig, room, (struct join_request){ .after = AFTER_POSITION, .position = after });
}

static struct position say(struct rig *rig, const char *room, const char *text)
{
	return probe_publish(rig, probe_connect(rig, 0), room, text).first;
}

static void set(struct rig *rig, const char *room, const char *text, uint64_t lifetime_ns)
{
	probe_publish_with(rig, probe_connect(rig, 0),
			   (struct publication){ .room = bytes_of_text(room),
						 .message = bytes_of_text(text),
						 .is_last_value = true,
						 .lifetime_ns = lifetime_ns });
}

static const char *last_value(struct rig *rig, const char *room)
{
	return join(rig, room, (struct join_request){ .after = AFTER_LAST_VALUE });
}

static void a_position_resumes_and_the_sequence_goes_on(void **state)
{
	struct rig *rig = *state;
	struct position first;

	rig_start(rig, 2);
	first = say(rig, "r", "one");
	say(rig, "r", "");
	say(rig, "r", "three");
	carry_over(rig);
	carry_over(rig);
	assert_int_equal(say(rig, "r", "four").epoch, first.epoch);
	assert_contains(resume(rig, "r", first), "\nr#2 \nr#3 three\nr#4 four\n");
}

static void a_room_with_only_members_keeps_its_position_for_a_while(void **state)
{
	struct rig *rig = *state;
	struct position kept, forgotten;

	rig->settings.room_defaults.history_messages = 0;
	rig_start(rig, 2);
	probe_member(rig, 1, "kept");
	probe_member(rig, 1, "forgotten");
	kept = say(rig, "kept", "hello");
	forgotten = say(rig, "forgotten", "hello");
	carry_over(rig);
	rig_advance(rig, 100 * NS_PER_S);
	assert_string_equal(resume(rig, "kept", kept), "joined kept@1\n");
	rig_advance(rig, 30 * NS_PER_S);
	assert_int_equal(rig->hub->usage.rooms, 1);
	assert_contains(resume(rig, "forgotten", forgotten), "gap");
}

static void last_values_and_history_go_on_ageing(void **state)
{
	struct rig *rig = *state;
	struct position first;

	rig_start(rig, 2);
	set(rig, "brief", "soon gone", 60 * NS_PER_S);
	set(rig, "lasting", "here", 0);
	first = say(rig, "r", "one");
	say(rig, "r", "two");
	rig_advance(rig, 50 * NS_PER_S);
	carry_over(rig);
	assert_contains(last_value(rig, "brief"), "brief#1 soon gone\n");
	rig_advance(rig, 11 * NS_PER_S);
	assert_string_equal(last_value(rig, "brief"), "joined brief@1\n");
	rig_advance(rig, 540 * NS_PER_S);
	assert_contains(last_value(rig, "lasting"), "lasting#1 here\n");
	assert_contains(resume(rig, "r", first), "gap");
}

static void a_lower_limit_on_history_drops_the_oldest_of_all_rooms(void **state)
{
	struct rig *rig = *state;
	struct position before[100];
	char room[8];

	rig_start(rig, 2);
	for (unsigned i = 0; i < ARRAY_SIZE(before); i++) {
		snprintf(room, sizeof(room), "%u", i);
		before[i] = say(rig, room, probe_filler(800));
		before[i].sequence--;
		rig_advance(rig, NS_PER_MS);
	}
	save_and_replace(rig);
	rig->settings.history_bytes = 50 * KIB;
	assert_int_equal(start_from(rig, saved, saved_len), 0);
	for (unsigned i = 0; i < ARRAY_SIZE(before); i++) {
		snprintf(room, sizeof(room), "%u", i);
		if (i < 45 || i > 55)
			assert_int_equal(strstr(resume(rig, room, before[i]), "gap") != NULL,
					 i < 45);
	}
}

static void what_may_not_be_dropped_must_fit(void **state)
{
	struct rig *rig = *state;

	rig_start(rig, 1);
	set(rig, "a", probe_filler(2000), 0);
	set(rig, "b", "small", 0);
	save_and_replace(rig);
	rig->settings.rooms = 1;
	assert_int_not_equal(start_from(rig, saved, saved_len), 0);
	assert_contains(error.text, "raise limits.rooms");
	rig_stop(rig);
	rig_init(rig);
	rig->settings.last_value_bytes = KIB;
	assert_int_not_equal(start_from(rig, saved, saved_len), 0);
	assert_contains(error.text, "raise history.last_memory");
}

/* Written out by hand, and never to be changed: every later release must load it. */
static const char version_1[] =
	"yodel-rooms\n\0\1"
	"\1\0\0\0\x13\0\1r\0\0\0\0\0\0\0\x2a\0\0\0\0\0\0\0\x09"
	"\2\0\0\0\x27\xff\xff\xff\xff\xff\xff\xff\xff\0\1r\0\3ann\1"
	"\0\0\0\0\0\0\0\x07\xff\xff\xff\xff\xff\xff\xff\xff\0\0\0\2hi"
	"\3\0\0\0\x24\0\1r\0\3bob\0\0\0\0\0\0\0\0\x08\xff\xff\xff\xff\xff\xff\xff\xff"
	"\0\0\0\1x\0\0\0\2yz"
	"\0\0\0\0\0";

static void version_1_loads(void **state)
{
	struct rig *rig = *state;

	assert_int_equal(start_from(rig, version_1, sizeof(version_1) - 1), 0);
	assert_contains(last_value(rig, "r"), "\nr#7 hi\nr#8 x\nr#9 yz\n");
	assert_contains(resume(rig, "r", (struct position){ 42, 8 }), "\nr#9 yz\n");
}

static void a_cut_is_refused_and_damage_does_no_harm(void **state)
{
	struct rig *rig = *state;
	struct dice dice = dice_seeded(1);
	char damaged[sizeof(version_1)];

	for (size_t len = 1; len < sizeof(version_1) - 1; len++) {
		assert_int_not_equal(start_from(rig, version_1, len), 0);
		rig_stop(rig);
		rig_init(rig);
		memcpy(damaged, version_1, sizeof(damaged));
		damaged[len] = (char)dice_roll(&dice, 64);
		start_from(rig, damaged, sizeof(damaged) - 1);
		rig_stop(rig);
		rig_init(rig);
	}
	assert_int_not_equal(start_from(rig, "yodel-rooms\n\0\2", 14), 0);
	assert_contains(error.text, "has version 2");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(a_position_resumes_and_the_sequence_goes_on),
		rig_test(a_room_with_only_members_keeps_its_position_for_a_while),
		rig_test(last_values_and_history_go_on_ageing),
		rig_test(a_lower_limit_on_history_drops_the_oldest_of_all_rooms),
		rig_test(what_may_not_be_dropped_must_fit),
		rig_test(version_1_loads),
		rig_test(a_cut_is_refused_and_damage_does_no_harm),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
