/* The tables, credit and budgets of docs/limits.md, each met exactly and then passed by the least
 * amount. */
#include <stdio.h>

#include "core/history.h"
#include "core/pace.h"
#include "core/parcel.h"
#include "filter/meter.h"
#include "tests/unit/support/probe.h"
#include "tests/unit/support/unit.h"

#define SOURCES 65536

/* As many as a table holds, and then one that falls in the same set as the first. */
static struct source {
	union {
		struct ip ip;
		__u32 words[4];
	};
} sources[SOURCES + 1];

static void choose_sources(const struct meter *meter)
{
	static uint8_t taken[METER_SETS];
	size_t count = 0, first_set = 0;

	memset(taken, 0, sizeof(taken));
	for (__u32 host = 1; count <= SOURCES; host++) {
		struct source next = { .ip = ip_from_v4((const void *)&host) };
		size_t set = meter_hash(meter, next.words) % METER_SETS;

		assert_true(host < 100 * SOURCES);
		first_set = count ? first_set : set;
		if (count < SOURCES ? taken[set] == METER_WAYS : set != first_set)
			continue;
		taken[set]++;
		sources[count++] = next;
	}
}

/* `admits` allows a source one a second. The first source is a nanosecond ahead of the others. */
static void assert_all_are_kept(struct rig *rig, bool (*admits)(struct rig *rig, size_t source))
{
	assert_true(admits(rig, 0));
	rig->now_ns++;
	for (size_t i = 1; i < SOURCES; i++)
		assert_true(admits(rig, i));
	for (size_t i = 0; i < SOURCES; i++)
		assert_false(admits(rig, i));
	assert_true(admits(rig, SOURCES));
	for (size_t i = 1; i <= SOURCES; i++)
		assert_false(admits(rig, i));
	assert_true(admits(rig, 0));
}

static bool admits_publish(struct rig *rig, size_t source)
{
	return pace_charge_source(rig_shard(rig, 0), &sources[source].ip) == REFUSAL_NONE;
}

static void sources_that_publish_by_http(void **state)
{
	struct rig *rig = *state;

	rig->settings.publish_rate = 1;
	rig_start(rig, 1);
	choose_sources(rig->hub->publishers);
	assert_all_are_kept(rig, admits_publish);
}

static struct meter meter = { .secret = { 1, 2 } };

static bool admits_packet(struct rig *rig, size_t source)
{
	return meter_charge(meter_account(&meter, sources[source].words, rig->now_ns), NS_PER_S,
			    rig->now_ns);
}

static void sources_of_packets(void **state)
{
	rig_start(*state, 1);
	choose_sources(&meter);
	assert_all_are_kept(*state, admits_packet);
}

/* Leaves a message in flight to the second worker, and tells whether its publisher may go on. */
static bool has_credit_after_one(struct rig *rig, struct rig_stream *publisher)
{
	probe_draft(rig, publisher, "r", "hello");
	rig_turn(rig, 0);
	return publish_has_credit(probe_session(rig, publisher));
}

static void a_sessions_credit(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *publisher;
	uint64_t cost;

	rig_start(rig, 2);
	probe_member(rig, 1, "r");
	publisher = probe_connect(rig, 0);
	has_credit_after_one(rig, publisher);
	cost = publisher->stream.session.in_flight;
	rig->settings.credit_bytes = 2 * cost + 1;
	assert_true(has_credit_after_one(rig, publisher));
	rig->settings.credit_bytes = 3 * cost;
	assert_false(has_credit_after_one(rig, publisher));
	assert_int_equal(rig_count(rig, publisher_pauses), 1);
	rig_settle(rig);
	assert_true(publish_has_credit(probe_session(rig, publisher)));
}

static void a_workers_credit(void **state)
{
	struct rig *rig = *state;
	const struct shard *shard;
	bool has_credit = true;

	rig_start(rig, 2);
	shard = rig_shard(rig, 0);
	probe_member(rig, 1, "r");
	while (has_credit) {
		struct rig_stream *publisher = probe_connect(rig, 0);

		probe_draft(rig, publisher, "r", probe_filler(60 * KIB));
		rig_turn(rig, 0);
		has_credit = publish_has_credit(probe_session(rig, publisher));
		assert_int_equal(has_credit, shard->in_flight < 32 * MIB);
		assert_true(publisher->stream.session.in_flight > 0);
	}
	rig_settle(rig);
}

static void work_on_requests_in_a_turn(void **state)
{
	struct rig *rig = *state;
	struct session *session;

	rig_start(rig, 1);
	session = probe_session(rig, probe_connect(rig, 0));
	shard_spend(session, 16384 - 1);
	rig_settle(rig);
	shard_spend(session, 16384 - 1);
	assert_int_equal(rig_count(rig, request_pauses), 0);
	shard_spend(session, 1);
	assert_int_equal(rig_count(rig, request_pauses), 1);
}

/* Whether a request on the second worker may follow `count` messages in the same turn. */
static bool may_follow(struct rig *rig, struct rig_stream *member, unsigned count, const char *text)
{
	bool may;

	while (count--) {
		probe_draft(rig, probe_connect(rig, 0), "r", text);
		rig_turn(rig, 0);
	}
	may = shard_can_catch_up(probe_session(rig, member));
	rig_settle(rig);
	return may;
}

static void members_delivered_to_before_a_request(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *member;

	rig_start(rig, 2);
	for (unsigned i = 0; i < 1024; i++)
		member = probe_member(rig, 1, "r");
	assert_true(may_follow(rig, member, 65536 / 1024 - 1, "x"));
	assert_false(may_follow(rig, member, 65536 / 1024, "x"));
}

/* Each message takes a block of 64 KiB, and its parcel a little. */
static void bytes_delivered_before_a_request(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *member;

	rig_start(rig, 2);
	member = probe_member(rig, 1, "r");
	assert_true(may_follow(rig, member, 512 / 64 - 1, probe_filler(60 * KIB)));
	assert_false(may_follow(rig, member, 512 / 64, probe_filler(60 * KIB)));
}

static void the_reply_of_pubsub(void **state)
{
	const size_t names = 1000, each = strlen("$100\r\n\r\n") + 100;
	struct rig *rig = *state;
	char room[101];

	rig_start(rig, 1);
	for (size_t i = 0; i < names; i++) {
		snprintf(room, sizeof(room), "%0100zu", i);
		probe_member(rig, 0, room);
	}
	for (size_t short_by = 0; short_by <= 1; short_by++) {
		rig->settings.backlog_bytes = names * each - short_by;
		assert_contains(
			rig_say(rig, rig_connect(rig, 0, RIG_RESP_TCP, true), "PUBSUB CHANNELS\n"),
			short_by ? "-ERR the reply would be larger" : "*1000\r\n");
	}
}

static void memory_for_backlogs_and_input(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *holder;

	rig_start(rig, 1);
	holder = rig_connect(rig, 0, RIG_CHAT_TCP, true);
	rig_say(rig, holder, probe_filler(100 * KIB));
	rig->settings.memory_bytes = holder->stream.session.pinned;
	rig_settle(rig);
	assert_int_equal(rig_count(rig, closed_memory), 0);
	rig->settings.memory_bytes--;
	rig_settle(rig);
	assert_int_equal(rig_count(rig, closed_memory), 1);
}

static enum refusal set_value(struct rig *rig, const char *room)
{
	return probe_publish_with(rig, probe_connect(rig, 0),
				  (struct publication){ .room = bytes_of_text(room),
							.message = bytes_of_text("value"),
							.is_last_value = true })
		.refusal;
}

static void memory_for_last_values(void **state)
{
	struct rig *rig = *state;

	rig_start(rig, 1);
	assert_int_equal(set_value(rig, "a"), REFUSAL_NONE);
	rig->settings.last_value_bytes = 2 * rig->hub->usage.last_value_bytes - 1;
	assert_int_equal(set_value(rig, "b"), REFUSAL_LAST_VALUES_FULL);
	rig->settings.last_value_bytes++;
	assert_int_equal(set_value(rig, "b"), REFUSAL_NONE);
}

/* A worker charges up to a step more than it uses. */
static void memory_for_history(void **state)
{
	const uint64_t step = 16 * KIB;
	struct rig *rig = *state;
	struct rig_stream *publisher;
	uint64_t each;

	rig_start(rig, 1);
	publisher = probe_connect(rig, 0);
	probe_publish(rig, publisher, "a", probe_filler(60 * KIB));
	each = history_used_bytes(rig->hub);
	rig->settings.history_bytes = 2 * each + step;
	probe_publish(rig, publisher, "b", probe_filler(60 * KIB));
	assert_int_equal(rig_count(rig, history_evicted), 0);
	rig->settings.history_bytes = 3 * each - 1;
	probe_publish(rig, publisher, "c", probe_filler(60 * KIB));
	assert_true(rig_count(rig, history_evicted) > 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(sources_that_publish_by_http),
		rig_test(sources_of_packets),
		rig_test(a_sessions_credit),
		rig_test(a_workers_credit),
		rig_test(work_on_requests_in_a_turn),
		rig_test(members_delivered_to_before_a_request),
		rig_test(bytes_delivered_before_a_request),
		rig_test(the_reply_of_pubsub),
		rig_test(memory_for_backlogs_and_input),
		rig_test(memory_for_last_values),
		rig_test(memory_for_history),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
