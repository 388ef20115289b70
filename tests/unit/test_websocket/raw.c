/* Raw rooms. */
#include <stdio.h>

#include "tests/unit/support/probe.h"
#include "tests/unit/support/unit.h"
#include "tests/unit/test_websocket/client.h"

static struct rig_stream *open_after(struct rig *rig, struct position position)
{
	char target[128];

	snprintf(target, sizeof(target), "/rooms/a?after=%s", position_text(position).text);
	return client_open(rig, 0, target);
}

static void others_get_a_message_as_text_if_it_is_utf8(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *ann, *bob, *cat;

	rig_start(rig, 2);
	ann = client_open(rig, 0, "/rooms/a%2Fb");
	bob = client_open(rig, 1, "/rooms/a%2fb?binary=0");
	cat = client_open(rig, 1, "/rooms/a%2Fb?binary=1");
	assert_string_equal(client_send(rig, ann, BINARY, LITERAL("hi")), "");
	assert_string_equal(client_send(rig, ann, BINARY, LITERAL("\xe9")), "");
	assert_string_equal(client_send(rig, ann, TEXT, LITERAL("")), "");
	assert_string_equal(client_hear(bob), "hi\nbinary e9\n\n");
	assert_string_equal(client_hear(cat), "binary 6869\nbinary e9\nbinary \n");
	assert_int_equal(ann->stream.session.pinned + bob->stream.session.pinned, 0);
}

static void a_burst_is_one_batch_and_one_block_for_all_members(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *members[3];
	struct writer out;
	uint8_t burst[8 * KIB];

	rig_start(rig, 1);
	for (size_t i = 0; i < ARRAY_SIZE(members); i++) {
		members[i] = client_open(rig, 0, "/rooms/a");
		rig_set_window(members[i], 0);
	}
	out = writer_over(burst, sizeof(burst));
	for (unsigned i = 0; i < 64; i++)
		put_requests(&out, probe_filler(64));
	client_send_bytes(rig, members[0], writer_bytes(&out));
	assert_int_equal(rig_count(rig, batches_published), 1);
	assert_int_equal(output_front(&members[1]->stream.session.output).len, 64 * 66);
	assert_ptr_equal(output_front(&members[1]->stream.session.output).data,
			 output_front(&members[2]->stream.session.output).data);
}

static void a_resume_is_whole_or_closes_for_the_gap(void **state)
{
	struct publication value = { bytes_of_text("a"), bytes_of_text("kept"),
				     .is_last_value = true };
	struct rig *rig = *state;
	struct rig_stream *publisher, *member;
	struct position first;

	rig->settings.room_defaults.history_messages = 2;
	rig_start(rig, 1);
	publisher = probe_connect(rig, 0);
	first = probe_publish_with(rig, publisher, value).first;
	probe_publish(rig, publisher, "a", "two");
	assert_string_equal(client_hear(client_open(rig, 0, "/rooms/a?after=last")), "kept\ntwo\n");
	member = open_after(rig, first);
	probe_publish(rig, publisher, "a", "three");
	probe_publish(rig, publisher, "a", "four");
	assert_string_equal(client_hear(member), "two\nthree\nfour\n");

	member = open_after(rig, first);
	assert_int_equal(strncmp(client_hear(member), "close 4000 gap", 14), 0);
	assert_true(member->is_gone);
	assert_contains(client_hear(client_open(rig, 0, "/rooms/a?after=last")),
			"kept\nclose 4000");
}

static void a_stalled_member_that_wants_the_latest_gets_the_newest(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *ann, *bob;

	rig_start(rig, 1);
	ann = client_open(rig, 0, "/rooms/a");
	bob = client_open(rig, 0, "/rooms/a?delivery=latest");
	rig_set_window(bob, 0);
	client_ask(rig, ann, "1");
	client_ask(rig, ann, "2\n3");
	rig_set_window(bob, SIZE_MAX);
	rig_settle(rig);
	assert_string_equal(client_hear(bob), "3\n");
}

static void a_refused_publish_closes_with_the_reason(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *ann, *bob;

	rig_start(rig, 1);
	ann = client_open(rig, 0, "/rooms/a");
	bob = client_open(rig, 0, "/rooms/a");
	ann->stream.session.may_use_rooms = false;
	assert_string_equal(
		client_ask(rig, ann, "one\ntwo"),
		"close 1008 this client may not use rooms without a token (auth.anonymous)\n");
	assert_string_equal(client_hear(bob), "");
}

static void a_publisher_waits_for_credit_and_is_not_taken_for_dead(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *ann, *bob;
	uint8_t burst[256];
	struct writer out = writer_over(burst, sizeof(burst));

	rig->settings.credit_bytes = 1;
	rig_start(rig, 2);
	ann = client_open(rig, 0, "/rooms/a");
	bob = client_open(rig, 1, "/rooms/a");
	put_requests(&out, "1\n2\n3");
	put_client_frame(&out, CLOSE, LITERAL(""));
	client_feed(rig, ann, writer_bytes(&out));
	for (unsigned second = 0; second < 120; second++, rig->now_ns += NS_PER_S)
		rig_turn(rig, 0);
	assert_false(ann->is_gone || stream_wants_input(&ann->stream));
	rig_settle(rig);
	assert_contains(client_hear(bob), "1\n2\n3\n");
	assert_contains(client_hear(ann), "ping \nclose\n");
}

static void a_slow_member_is_closed_on_a_whole_frame(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *ann, *bob;

	rig->settings.backlog_bytes = rig->settings.message_bytes = 4 * KIB;
	rig_start(rig, 1);
	ann = client_open(rig, 0, "/rooms/a");
	bob = client_open(rig, 0, "/rooms/a");
	rig_set_window(bob, 1500);
	for (unsigned i = 0; i < 10; i++)
		client_ask(rig, ann, probe_filler(1000));
	rig_set_window(bob, SIZE_MAX);
	rig_settle(rig);
	assert_contains(client_hear(bob), "\nclose 1013 too slow");
}

int run_raw_tests(void)
{
	const struct CMUnitTest raw[] = {
		rig_test(others_get_a_message_as_text_if_it_is_utf8),
		rig_test(a_burst_is_one_batch_and_one_block_for_all_members),
		rig_test(a_resume_is_whole_or_closes_for_the_gap),
		rig_test(a_stalled_member_that_wants_the_latest_gets_the_newest),
		rig_test(a_refused_publish_closes_with_the_reason),
		rig_test(a_publisher_waits_for_credit_and_is_not_taken_for_dead),
		rig_test(a_slow_member_is_closed_on_a_whole_frame),
	};

	return cmocka_run_group_tests(raw, NULL, NULL);
}
