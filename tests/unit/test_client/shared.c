/* Shared rooms, on a fake link. Ann listens and Bob talks. */
#include "tests/unit/support/fake_link.h"
#include "tests/unit/support/unit.h"
#include "tests/unit/test_client/stage.h"

#define shared_test(test) \
	cmocka_unit_test_setup_teardown(test, stage_set_up_shared, stage_tear_down)

static struct player *const ann = &stage.ann, *const bob = &stage.bob;

static void say(const char *room, const char *text, uint64_t tag)
{
	assert_int_equal(client_publish(&bob->client, room, bytes_of_text(text), tag,
					&(struct yodel_publish_options){ 0 }),
			 0);
}

static void ask_to_join(const char *room, uint64_t flags)
{
	assert_int_equal(
		client_join(&ann->client, room, &(struct yodel_join_options){ .flags = flags }), 0);
}

static const char *notes_once_served(struct player *player)
{
	for (unsigned i = 0; i < 20; i++) {
		stage_run(100 * NS_PER_MS);
		fake_link_serve();
	}
	return stage_notes(player);
}

static void requests_outwait_the_sessions_timeout_and_keep_their_order(void **state UNUSED)
{
	ask_to_join("s", 0);
	say("s", "a", 1);
	say("local", "b", 2);
	say("s", "c", 3);
	assert_int_equal(client_query(&bob->client, WIRE_GET_LAST, "s", 4), 0);
	say("local", "d", 5);
	stage_run(4 * STAGE_TIMEOUT_NS);
	assert_string_equal(stage_notes(bob), "");
	fake_link_answer(DESK_FOLLOWER, REFUSAL_NONE);
	fake_link_answer(DESK_WRITER, REFUSAL_NONE);
	assert_true(fake_link_answer(DESK_WRITER, REFUSAL_NONE));
	assert_string_equal(notes_once_served(bob),
			    "published s #1; published local #2; "
			    "published s #3; done s #4; published local #5; ");
	assert_string_equal(stage_notes(ann), "joined s; message s bob a; message s bob c; ");
}

static void what_may_have_been_done_is_unknown_and_not_refused(void **state UNUSED)
{
	static const struct {
		enum refusal refusal;
		enum yodel_reason reason;
		const char *notes;
	} rows[] = {
		{ REFUSAL_CLUSTER_DOWN, YODEL_REASON_UNAVAILABLE, "refused s; " },
		{ REFUSAL_CLUSTER_FULL, YODEL_REASON_STORAGE_FULL, "refused s; " },
		{ REFUSAL_CLUSTER_UNSURE, YODEL_REASON_UNSURE, "unknown s; " },
		{ REFUSAL_CLUSTER_VALUES_FULL, YODEL_REASON_NOT_KEPT, "unknown s; " },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		say("s", "a", 0);
		assert_string_equal(stage_notes(bob), "");
		fake_link_answer(DESK_WRITER, rows[i].refusal);
		assert_string_equal(stage_notes(bob), rows[i].notes);
		assert_int_equal(bob->last.reason, rows[i].reason);
	}
}

static void lost_news_is_a_gap_for_a_room_and_a_pattern(void **state UNUSED)
{
	ask_to_join("s", 0);
	ask_to_join("sx*", YODEL_JOIN_PATTERN);
	assert_string_equal(notes_once_served(ann), "joined s; joined sx*; ");
	fake_link_store("s", "lost", false);
	fake_link_lose_log();
	assert_string_equal(stage_notes(ann), "disconnected; connected ann; ");
	assert_string_equal(notes_once_served(ann), "resumed s; gap s; resumed sx*; gap sx*; ");
}

static void a_resume_that_meets_an_outage_is_tried_again(void **state UNUSED)
{
	ask_to_join("s", 0);
	assert_string_equal(notes_once_served(ann), "joined s; ");
	ann->is_mute = true;
	stage_run(STAGE_TIMEOUT_NS);
	ann->is_mute = false;
	fake_link_store("s", "a", false);
	stage_run(2 * STAGE_TIMEOUT_NS);
	assert_true(fake_link_answer(DESK_FOLLOWER, REFUSAL_CLUSTER_DOWN));
	assert_string_equal(notes_once_served(ann),
			    "disconnected; connected ann; disconnected; connected ann; "
			    "resumed s; message s far a; ");
}

int run_shared_tests(void)
{
	const struct CMUnitTest shared[] = {
		shared_test(requests_outwait_the_sessions_timeout_and_keep_their_order),
		shared_test(what_may_have_been_done_is_unknown_and_not_refused),
		shared_test(lost_news_is_a_gap_for_a_room_and_a_pattern),
		shared_test(a_resume_that_meets_an_outage_is_tried_again),
	};

	return cmocka_run_group_tests(shared, NULL, NULL);
}
