/* Dossiers, feeds and the relay. */
#include "core/history.h"
#include "tests/unit/support/fake_link.h"
#include "tests/unit/support/probe.h"
#include "tests/unit/support/unit.h"
#include "tests/unit/test_shared_rooms/groups.h"

/* Runs the join as a codec would, and tells whether it is over. */
static bool try_join(struct rig *rig, struct rig_stream *probe, struct join_request request)
{
	struct session *session = probe_session(rig, probe);
	enum refusal refusal;

	request.room = bytes_of_text("s");
	refusal = member_join(session, &request);
	assert_int_equal(dossier_defers_request(session), refusal == REFUSAL_NOT_YET);
	if (refusal && refusal != REFUSAL_NOT_YET)
		session_write(session, bytes_of_text(refusal_text(refusal)));
	rig_settle(rig);
	return refusal != REFUSAL_NOT_YET;
}

static struct rig_stream *join(struct rig *rig, struct join_request request)
{
	struct rig_stream *probe = probe_connect(rig, 1);

	for (unsigned tries = 0; !try_join(rig, probe, request); tries++) {
		assert_true(tries < 4);
		fake_link_serve();
	}
	return probe;
}

static struct join_request after(uint64_t sequence)
{
	return (struct join_request){ .after = AFTER_POSITION,
				      .position = { FAKE_EPOCH, sequence } };
}

static struct rig_stream *member(struct rig *rig)
{
	struct rig_stream *probe = join(rig, (struct join_request){ 0 });

	rig_take(probe);
	return probe;
}

static void hang_up(struct rig *rig, struct rig_stream *stream)
{
	session_abort(probe_session(rig, stream));
	rig_settle(rig);
	assert_true(stream->is_gone);
}

static void store_three(void)
{
	fake_link_store("s", "a", false);
	fake_link_store("sx", "elsewhere", false);
	fake_link_store("s", "b", true);
	fake_link_store("s", "c", false);
}

static void nobody_hears_a_message_before_it_is_stored(void **state)
{
	struct rig_stream *listener = member(*state), *talker = probe_connect(*state, 0);

	probe_draft(*state, talker, "s", "a");
	probe_draft(*state, talker, "s", "b");
	rig_settle(*state);
	assert_string_equal(rig_take(listener), "");
	fake_link_serve();
	assert_string_equal(rig_take(listener), "s#999 a\ns#1000 b\n");
}

static void receipts_keep_their_order_among_shared_local_and_refused(void **state)
{
	struct rig_stream *listener = probe_member(*state, 1, "local");
	struct rig_stream *talker = rig_connect(*state, 0, RIG_RESP_TCP, true);

	assert_string_equal(
		rig_say(*state, talker, "PUBLISH s a\nPUBLISH local b\nPUBLISH '' c\nSET s d\n"),
		"");
	assert_string_equal(rig_take(listener), "local#1 b\n");
	fake_link_answer(DESK_WRITER, REFUSAL_NONE);
	assert_string_equal(rig_take(talker),
			    ":0\r\n:1\r\n-ERR a room's name is 1 to 256 bytes\r\n");
	fake_link_answer(DESK_WRITER, REFUSAL_NONE);
	assert_string_equal(rig_take(talker), "+OK\r\n");
}

static void a_filling_queue_holds_publishers_back_and_a_full_one_refuses(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *eager = rig_connect(rig, 0, RIG_RESP_TCP, true), *late;
	unsigned admitted = 0;

	fake_link.uplink.queue_bytes = 8 * KIB;
	for (unsigned i = 0; i < 100; i++)
		assert_string_equal(rig_say(rig, eager, "SET s a\n"), "");
	assert_in_range(rig_shard(rig, 0)->dossiers.queued_bytes, 4 * KIB, 5 * KIB);
	while (late = rig_connect(rig, 0, RIG_RESP_TCP, true), !*rig_say(rig, late, "SET s b\n"))
		assert_true(++admitted < 100);
	assert_true(admitted > 0);
	assert_contains(late->received, "-TRYAGAIN too many publishes are waiting");
	assert_string_equal(rig_say(rig, late, "SET local c\n"), "+OK\r\n");
	fake_link_serve();
	assert_int_equal(strlen(rig_take(eager)), 100 * strlen("+OK\r\n"));
	assert_int_equal(fake_link.stored, 100 + admitted);
}

static void abandon_errands(struct rig *rig)
{
	struct rig_stream *talker = probe_connect(rig, 0), *joiner = probe_connect(rig, 1);
	struct rig_stream *fetcher = probe_connect(rig, 0), *waiter = probe_connect(rig, 1);

	store_three();
	probe_draft(rig, talker, "s", "orphan");
	hang_up(rig, talker);
	assert_false(try_join(rig, joiner, after(0)));
	hang_up(rig, joiner);
	fake_link_answer(DESK_FOLLOWER, REFUSAL_NONE);
	assert_false(try_join(rig, fetcher, after(0)));
	fake_link_answer(DESK_FOLLOWER, REFUSAL_NONE);
	assert_false(try_join(rig, fetcher, after(0)));
	assert_false(try_join(rig, waiter, after(0)));
	hang_up(rig, fetcher);
	hang_up(rig, waiter);
	fake_link_serve();
}

static size_t heap_use(struct rig *rig)
{
	return rig_shard(rig, 0)->heap.used_bytes + rig_shard(rig, 1)->heap.used_bytes;
}

/* The first round leaves the tables their buckets. */
static void sessions_that_end_with_errands_out_leave_nothing(void **state)
{
	struct rig *rig = *state;
	size_t used;

	abandon_errands(rig);
	used = heap_use(rig);
	abandon_errands(rig);
	assert_int_equal(heap_use(rig), used);
	assert_int_equal(rig->hub->usage.rooms + history_used_bytes(rig->hub), 0);
	assert_int_equal(rig_count(rig, messages_published), 2);
}

static void a_feed_ends_with_its_last_member(void **state)
{
	struct rig_stream *first = member(*state), *second = probe_connect(*state, 0);

	assert_true(try_join(*state, second, (struct join_request){ 0 }));
	hang_up(*state, first);
	fake_link_serve();
	assert_int_equal(fake_link.followed, 1);
	hang_up(*state, second);
	fake_link_serve();
	assert_int_equal(fake_link.followed, 0);
}

static void a_resume_fetches_only_what_the_node_lacks(void **state)
{
	store_three();
	assert_string_equal(rig_take(join(*state, after(3000))), "joined s@3000\ns#4000 c\n");
	fake_link_store("s", "d", false);
	fake_link_relay();
	assert_string_equal(rig_take(join(*state, after(1000))),
			    "joined s@1000\ns#3000 b\ns#4000 c\ns#5000 d\n");
	assert_string_equal(rig_take(join(*state, after(4000))), "joined s@4000\ns#5000 d\n");
	assert_int_equal(fake_link.fetches, 2);
}

static void a_fetch_is_for_32_mib_or_all_of_historys_memory(void **state)
{
	struct rig *rig = *state;

	store_three();
	member(rig);
	for (uint64_t memory = 32 * MIB - 1; memory <= 32 * MIB + 1; memory++) {
		rig->settings.history_bytes = memory;
		assert_false(try_join(rig, probe_connect(rig, 0), after(1000)));
		inbox_move_to(&fake_link.uplink.desks[DESK_ARCHIVIST],
			      &fake_link.desks[DESK_ARCHIVIST]);
		assert_int_equal(errand_of(fake_link.desks[DESK_ARCHIVIST].first)->past.bytes,
				 MIN(memory, 32 * MIB));
		fake_link_answer(DESK_ARCHIVIST, REFUSAL_CLUSTER_DOWN);
	}
}

static void publishes_wait_for_the_log_until_the_queue_is_full(void **state)
{
	struct rig *rig = *state;
	const struct shard *shard = rig_shard(rig, 0);

	probe_draft(rig, probe_connect(rig, 0), "s", "first");
	rig_settle(rig);
	fake_link.uplink.queue_bytes = shard->dossiers.queued_bytes + 1;
	probe_draft(rig, probe_connect(rig, 0), "s", "a byte is left");
	rig_settle(rig);
	assert_int_equal(rig_count(rig, refused_cluster), 0);
	fake_link.uplink.queue_bytes = shard->dossiers.queued_bytes;
	probe_draft(rig, probe_connect(rig, 0), "s", "none is left");
	rig_settle(rig);
	assert_int_equal(rig_count(rig, refused_cluster), 1);
	fake_link_serve();
	assert_int_equal(fake_link.stored, 2);
}

static void a_message_during_a_fetch_makes_no_hole_or_repeat(void **state)
{
	struct rig_stream *probe = probe_connect(*state, 0);

	store_three();
	member(*state);
	assert_false(try_join(*state, probe, after(3000)));
	fake_link_store("s", "d", false);
	fake_link_relay();
	fake_link_serve();
	assert_true(try_join(*state, probe, after(3000)));
	assert_string_equal(rig_take(probe), "joined s@3000\ns#4000 c\ns#5000 d\n");
}

static void many_resumes_share_one_fetch_and_its_failure(void **state)
{
	struct rig_stream *probes[6];

	store_three();
	member(*state);
	for (unsigned i = 0; i < ARRAY_SIZE(probes); i++) {
		probes[i] = probe_connect(*state, i % 2);
		assert_false(try_join(*state, probes[i], after(3000)));
	}
	fake_link_answer(DESK_ARCHIVIST, REFUSAL_CLUSTER_DOWN);
	for (unsigned i = 0; i < ARRAY_SIZE(probes); i++) {
		assert_true(try_join(*state, probes[i], after(3000)));
		assert_string_equal(rig_take(probes[i]), refusal_text(REFUSAL_CLUSTER_DOWN));
		assert_false(try_join(*state, probes[i], after(3000)));
	}
	fake_link_serve();
	for (unsigned i = 0; i < ARRAY_SIZE(probes); i++) {
		assert_true(try_join(*state, probes[i], after(3000)));
		assert_string_equal(rig_take(probes[i]), "joined s@3000\ns#4000 c\n");
	}
	assert_int_equal(fake_link.fetches, 1);
}

static void a_position_ahead_of_the_node_is_waited_for(void **state)
{
	member(*state);
	store_three();
	assert_string_equal(rig_take(join(*state, after(3000))), "joined s@3000\ns#4000 c\n");
	assert_string_equal(rig_take(join(*state, after(9000))), "joined s@4000 gap\n");
}

static void a_join_starts_from_the_last_value_or_from_recent_messages(void **state)
{
	const struct join_request last = { .after = AFTER_LAST_VALUE };
	const struct join_request recent = { .after = AFTER_RECENT, .recent = 3 };

	store_three();
	assert_string_equal(rig_take(join(*state, last)), "joined s@2999\ns#3000 b\ns#4000 c\n");
	assert_contains(rig_take(join(*state, recent)), "\ns#1000 a\ns#3000 b\ns#4000 c\n");
}

static void a_resume_beyond_the_history_is_a_gap(void **state)
{
	struct rig *rig = *state;

	rig->settings.room_defaults.history_messages = 2;
	store_three();
	assert_string_equal(rig_take(join(rig, after(0))), "joined s@4000 gap\n");
	assert_string_equal(rig_take(join(rig, after(1000))),
			    "joined s@1000\ns#3000 b\ns#4000 c\n");
}

static void lost_news_closes_the_members_of_shared_rooms_only(void **state)
{
	struct rig_stream *shared = member(*state), *local = probe_member(*state, 1, "local");

	store_three();
	fake_link_lose_log();
	assert_contains(rig_take(shared), "closed: gap");
	assert_false(local->is_gone);
	fake_link_store("s", "d", false);
	assert_string_equal(rig_take(join(*state, after(0))), "joined s@5000 gap\n");
	assert_string_equal(rig_take(join(*state, after(4000))), "joined s@4000\ns#5000 d\n");
}

int run_core_tests(void)
{
	const struct CMUnitTest core[] = {
		fake_link_test(nobody_hears_a_message_before_it_is_stored),
		fake_link_test(receipts_keep_their_order_among_shared_local_and_refused),
		fake_link_test(a_filling_queue_holds_publishers_back_and_a_full_one_refuses),
		fake_link_test(sessions_that_end_with_errands_out_leave_nothing),
		fake_link_test(a_feed_ends_with_its_last_member),
		fake_link_test(a_resume_fetches_only_what_the_node_lacks),
		fake_link_test(a_fetch_is_for_32_mib_or_all_of_historys_memory),
		fake_link_test(publishes_wait_for_the_log_until_the_queue_is_full),
		fake_link_test(a_message_during_a_fetch_makes_no_hole_or_repeat),
		fake_link_test(many_resumes_share_one_fetch_and_its_failure),
		fake_link_test(a_position_ahead_of_the_node_is_waited_for),
		fake_link_test(a_join_starts_from_the_last_value_or_from_recent_messages),
		fake_link_test(a_resume_beyond_the_history_is_a_gap),
		fake_link_test(lost_news_closes_the_members_of_shared_rooms_only),
	};

	return cmocka_run_group_tests(core, NULL, NULL);
}
