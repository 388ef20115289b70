/* Slow members, the limit on memory, and push-back on publishers. */
#include "tests/unit/support/probe.h"
#include "tests/unit/support/unit.h"

static bool is_open(const struct rig_stream *stream)
{
	return !stream->is_gone && stream->stream.session.state == SESSION_OPEN;
}

static struct rig_stream *stalled_member(struct rig *rig, unsigned worker, const char *room)
{
	struct rig_stream *member = probe_member(rig, worker, room);

	rig_set_window(member, 0);
	return member;
}

static void a_slow_member_is_cut_on_a_whole_frame_and_told_why(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *slow, *healthy;

	rig->settings.backlog_bytes = 10 * KIB;
	rig_start(rig, 2);
	slow = probe_member(rig, 0, "r");
	healthy = probe_member(rig, 1, "r");
	rig_set_window(slow, 3);
	probe_publish(rig, healthy, "r", "half sent");
	for (unsigned i = 0; i < 11; i++) {
		assert_true(is_open(slow));
		probe_publish(rig, healthy, "r", probe_filler(1020));
		if (i == 9)
			assert_true(slow->stream.session.output.unsent >= 10 * KIB);
	}
	rig_set_window(slow, SIZE_MAX);
	rig_settle(rig);
	assert_string_equal(
		rig_take(slow),
		"r#1 half sent\nclosed: too slow: unsent messages reached limits.backlog\n");
	assert_contains(rig_take(healthy), "r#12 x");
	assert_int_equal(rig_count(rig, closed_slow), 1);
}

static void one_large_message_does_not_make_a_member_slow(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *member;

	rig->settings.backlog_bytes = rig->settings.message_bytes;
	rig_start(rig, 1);
	member = stalled_member(rig, 0, "r");
	probe_publish(rig, member, "r", "small");
	probe_publish(rig, member, "r", probe_filler(MIB));
	assert_true(is_open(member));
}

static void a_member_that_keeps_up_survives_many_publishers_at_once(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *member;

	rig->settings.backlog_bytes = 100 * KIB;
	rig_start(rig, 2);
	member = probe_member(rig, 0, "r");
	for (unsigned i = 0; i < 100; i++)
		probe_draft(rig, probe_connect(rig, 1), "r", probe_filler(10 * KIB));
	rig_settle(rig);
	assert_contains(rig_take(member), "r#100 x");
}

static void a_stalled_member_is_charged_for_all_that_it_pins(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *member, *publisher;
	const struct session *session;

	rig_start(rig, 1);
	member = stalled_member(rig, 0, "r");
	publisher = probe_member(rig, 0, "busy");
	session = probe_session(rig, member);
	for (unsigned i = 0; i < 2000; i++) {
		probe_publish(rig, publisher, "r", probe_filler(i % 2 ? 1 : 257));
		probe_publish(rig, publisher, "busy", probe_filler(1000));
	}
	assert_int_equal(session->pinned, rig->hub->shards[0]->memory.held);
	assert_true(session->pinned < 4 * (size_t)session->output.unsent);
}

static void at_the_memory_limit_the_largest_holder_on_any_worker_goes(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *large, *small, *publisher;

	rig->settings.memory_bytes = MIB;
	rig_start(rig, 2);
	large = stalled_member(rig, 0, "large");
	small = stalled_member(rig, 1, "small");
	publisher = probe_connect(rig, 1);
	for (unsigned i = 0; i < 25; i++)
		probe_publish(rig, publisher, "large", probe_filler(30 * KIB));
	assert_true(is_open(large));
	for (unsigned i = 0; i < 10; i++)
		probe_publish(rig, publisher, "small", probe_filler(30 * KIB));
	assert_true(is_open(small));
	assert_true(rig->hub->usage.memory_bytes < MIB / 2);
	rig_set_window(large, SIZE_MAX);
	rig_settle(rig);
	assert_contains(rig_take(large), "x\nclosed: the server is short of memory");
}

static void half_read_input_counts_against_the_memory_limit(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *hoarder, *other;

	rig->settings.memory_bytes = MIB;
	rig_start(rig, 1);
	hoarder = rig_connect(rig, 0, RIG_CHAT_TCP, true);
	other = rig_connect(rig, 0, RIG_CHAT_TCP, true);
	rig_settle(rig);
	rig_say(rig, hoarder, probe_filler(900 * KIB));
	rig_say(rig, other, "half a li");
	assert_contains(rig_take(hoarder), "limits.memory");
	assert_true(is_open(other));
}

static void a_publisher_waits_for_the_slowest_worker(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *member, *publisher;

	rig->settings.credit_bytes = 1;
	rig_start(rig, 2);
	member = probe_member(rig, 1, "r");
	publisher = rig_connect(rig, 0, RIG_CHAT_TCP, true);
	rig_say(rig, publisher, "/join r\n");
	stream_received(&publisher->stream, bytes_of_text("a\nb\nc\n"));
	for (unsigned i = 0; i < 10; i++)
		rig_turn(rig, 0);
	assert_int_equal(rig_count(rig, messages_published), 1);
	assert_false(stream_wants_input(&publisher->stream));
	assert_true(shard_next_turn_ns(rig_shard(rig, 0)) > rig->now_ns);

	rig_settle(rig);
	assert_string_equal(rig_take(member), "r#1 a\nr#2 b\nr#3 c\n");
	assert_true(stream_wants_input(&publisher->stream));
}

static void publishers_that_hang_up_cannot_outrun_a_stalled_worker(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *member, *late;
	unsigned published = 0;

	rig->settings.room_defaults.history_messages = 0;
	rig_start(rig, 2);
	member = probe_member(rig, 1, "r");
	for (;; published++) {
		late = probe_connect(rig, 0);
		if (!publish_has_credit(probe_session(rig, late)))
			break;
		probe_draft(rig, late, "r", probe_filler(MIB / 2));
		session_abort(probe_session(rig, late));
		rig_turn(rig, 0);
	}
	assert_in_range(published, 1, 64);
	rig_settle(rig);
	assert_true(stream_wants_input(&late->stream));
	assert_true(is_open(member));
	assert_int_equal(rig_count(rig, messages_delivered), published);
}

static void a_small_release_on_another_worker_ends_the_wait_for_it(void **state)
{
	struct rig *rig = *state;
	struct session *large, *small;
	void *kept, *released, *added;

	rig->settings.memory_bytes = 100 * KIB;
	rig_start(rig, 2);
	large = probe_session(rig, probe_connect(rig, 0));
	small = probe_session(rig, probe_connect(rig, 1));
	kept = session_alloc(large, 60 * KIB);
	released = session_alloc(large, 7 * KIB);
	session_mark_dirty(large);
	rig_settle(rig);
	session_free(large, released);
	added = session_alloc(small, 30 * KIB);
	assert_true(memory_is_over_limit(small->shard));
	for (unsigned turn = 0; turn < 10; turn++)
		rig_turn(rig, turn % 2);
	assert_false(rig_turn(rig, 1));
	assert_int_equal(rig_count(rig, closed_memory), 0);
	session_free(large, kept);
	session_free(small, added);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(a_slow_member_is_cut_on_a_whole_frame_and_told_why),
		rig_test(one_large_message_does_not_make_a_member_slow),
		rig_test(a_member_that_keeps_up_survives_many_publishers_at_once),
		rig_test(a_stalled_member_is_charged_for_all_that_it_pins),
		rig_test(at_the_memory_limit_the_largest_holder_on_any_worker_goes),
		rig_test(half_read_input_counts_against_the_memory_limit),
		rig_test(a_small_release_on_another_worker_ends_the_wait_for_it),
		rig_test(a_publisher_waits_for_the_slowest_worker),
		rig_test(publishers_that_hang_up_cannot_outrun_a_stalled_worker),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
