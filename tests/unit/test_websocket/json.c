/* The JSON protocol. */
#include <stdio.h>

#include "tests/unit/support/probe.h"
#include "tests/unit/support/unit.h"
#include "tests/unit/test_websocket/client.h"

/* How a position starts in the first room that a rig makes. */
#define EPOCH "'00000000000003e8-"
#define FROM_GUEST_1 "'sender':'guest-1','session':'1','vouched':false"

static struct rig_stream *json_client(struct rig *rig, unsigned worker)
{
	struct rig_stream *client = client_open(rig, worker, "/ws");

	assert_contains(client_hear(client), "{'type':'hello','version':1,");
	return client;
}

static void a_conversation_reads_the_same_however_it_is_cut(void **state UNUSED)
{
	uint8_t buffer[1024];
	struct writer script = writer_over(buffer, sizeof(buffer));

	put_requests(&script, "{'type':'name','id':0,'name':'<\\'\u00e4\\'>'}\n"
			      "{'type':'join','id':1,'room':'a','after':null,'own':false}\n"
			      "{'type':'publish','id':2,'room':'a','text':'x\\n\\u0000'}\n"
			      "{'type':'publish','room':'a','base64':'/w=='}\n"
			      "{'type':'members','id':3,'room':'a'}\n"
			      "{'type':'leave','id':4,'room':'a'}\n"
			      " { 'id' : 2147483647, 'type' : 'ping' } ");
	for (size_t step = 1; step <= script.len; step++) {
		struct rig_stream *ann, *bob;
		struct rig rig;

		rig_init(&rig);
		rig_start(&rig, 2);
		ann = client_open(&rig, 0, "/ws");
		bob = json_client(&rig, 1);
		client_ask(&rig, bob, "{'type':'join','room':'a','presence':true}");
		for (size_t at = 0; at < script.len; at += step)
			client_feed(&rig, ann, bytes_of(buffer + at, MIN(step, script.len - at)));
		rig_settle(&rig);
		assert_string_equal(
			client_hear(ann),
			"{'type':'hello','version':1,'session':'1','name':'guest-1',"
			"'heartbeat_ms':25000,'message_bytes':1048576,'vouched':false,"
			"'needs_token':false}\n"
			"{'type':'ok','id':0,'name':'<\\'\u00e4\\'>'}\n"
			"{'type':'ok','id':1,'position':" EPOCH "0','delivery':'all','count':2}\n"
			"{'type':'ok','id':2,'position':" EPOCH "1'}\n"
			"{'type':'ok','id':3,'count':2,'members':[{'name':'guest-2','session':'2',"
			"'vouched':false},{'name':'<\\'\u00e4\\'>','session':'1','vouched':false}]}"
			"\n"
			"{'type':'ok','id':4}\n{'type':'ok','id':2147483647}\n");
		assert_string_equal(
			client_hear(bob),
			"{'type':'presence','room':'a','event':'joined','name':'<\\'\u00e4\\'>',"
			"'session':'1','vouched':false}\n"
			"{'type':'message','room':'a','sender':'<\\'\u00e4\\'>','session':'1',"
			"'vouched':false,'position':" EPOCH "1','text':'x\\n\\u0000'}\n"
			"{'type':'message','room':'a','sender':'<\\'\u00e4\\'>','session':'1',"
			"'vouched':false,'position':" EPOCH "2','base64':'/w=='}\n"
			"{'type':'presence','room':'a','event':'left','name':'<\\'\u00e4\\'>',"
			"'session':'1','vouched':false}\n");
		rig_stop(&rig);
	}
}

/* There are enough for the counts of publishes and receipts to wrap round. */
static void publishes_get_their_own_ids_back_and_share_batches(void **state)
{
	static char requests[2 * MIB], answers[2 * MIB];
	const unsigned total = 20000;
	size_t requests_len = 0, answers_len = 0;
	struct rig *rig = *state;

	for (unsigned i = 1; i <= total; i++) {
		unsigned id = i < 10 ? INT32_MAX - 7 * (i / 2) : i - 10;

		requests_len +=
			(size_t)sprintf(requests + requests_len,
					"{'type':'publish','id':%u,'room':'a','text':''}\n", id);
		answers_len += (size_t)sprintf(
			answers + answers_len,
			"{'type':'ok','id':%u,'position':'00000000000003e8-%u'}\n", id, i);
	}
	rig_start(rig, 1);
	assert_true(strcmp(client_ask(rig, json_client(rig, 0), requests), answers) == 0);
	assert_in_range(rig_count(rig, batches_published), 10, 20);
}

static void a_join_replays_history_or_a_resume_or_tells_of_the_gap(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *publisher;

	rig->settings.room_defaults.history_messages = 2;
	rig_start(rig, 1);
	publisher = probe_connect(rig, 0);
	for (unsigned i = 0; i < 4; i++)
		probe_publish(rig, publisher, "a", "x");
	assert_string_equal(client_ask(rig, json_client(rig, 0),
				       "{'type':'join','id':1,'room':'a','history':1}"),
			    "{'type':'ok','id':1,'position':" EPOCH
			    "3','delivery':'all','count':1}\n"
			    "{'type':'message','room':'a'," FROM_GUEST_1 ",'position':" EPOCH
			    "4','text':'x'}\n");
	assert_contains(client_ask(rig, json_client(rig, 0),
				   "{'type':'join','id':1,'room':'a','history':99}"),
			"'id':1,'position':" EPOCH
			"2','delivery':'all','count':2}\n{'type':'message'");
	assert_string_equal(client_ask(rig, json_client(rig, 0),
				       "{'type':'join','room':'a','after':" EPOCH "3'}"),
			    "{'type':'message','room':'a'," FROM_GUEST_1 ",'position':" EPOCH
			    "4','text':'x'}\n");
	assert_string_equal(client_ask(rig, json_client(rig, 0),
				       "{'type':'join','room':'a','after':" EPOCH "1'}"),
			    "{'type':'gap','room':'a','position':" EPOCH "4'}\n");
}

static void history_is_cut_to_what_a_backlog_holds(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *publisher, *ann;
	const char *heard;

	rig->settings.backlog_bytes = rig->settings.message_bytes = 4 * KIB;
	rig_start(rig, 1);
	publisher = probe_connect(rig, 0);
	for (unsigned i = 0; i < 9; i++)
		probe_publish(rig, publisher, "a", probe_filler(1000));
	ann = json_client(rig, 0);
	heard = client_ask(rig, ann, "{'type':'join','id':1,'room':'a','history':9}");
	assert_contains(heard, "'id':1,'position':" EPOCH "6'");
	assert_contains(heard, "'count':1}\n{'type':'message','room':'a'," FROM_GUEST_1
			       ",'position':" EPOCH "7'");
	assert_contains(heard, EPOCH "9'");
	assert_false(ann->is_gone);
}

static void a_last_value_is_set_read_cleared_and_expires(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *ann;

	rig_start(rig, 1);
	ann = json_client(rig, 0);
	assert_string_equal(
		client_ask(rig, ann,
			   "{'type':'publish','room':'a','base64':'aGk=','last':true}\n"
			   "{'type':'get','id':1,'room':'a'}\n"
			   "{'type':'clear','id':2,'room':'a'}\n"
			   "{'type':'clear','id':3,'room':'a'}"),
		"{'type':'ok','id':1,'value':{" FROM_GUEST_1 ",'position':" EPOCH
		"1','text':'hi'}}\n"
		"{'type':'ok','id':2,'cleared':true}\n{'type':'ok','id':3,'cleared':false}\n");
	assert_contains(
		client_ask(rig, ann,
			   "{'type':'publish','room':'a','text':'v','last':true,'lifetime_ms':5}\n"
			   "{'type':'join','id':4,'room':'a','after':'last','delivery':'latest'}"),
		"'delivery':'latest','count':1}\n{'type':'message'");
	rig_advance(rig, 6 * NS_PER_MS);
	assert_string_equal(client_ask(rig, ann, "{'type':'get','id':5,'room':'a'}"),
			    "{'type':'ok','id':5,'value':null}\n");
}

static void a_pattern_names_the_room_even_if_that_is_not_text(void **state)
{
	struct rig *rig = *state;

	rig_start(rig, 1);
	assert_string_equal(client_ask(rig, json_client(rig, 0),
				       "{'type':'join','id':1,'pattern':'*'}\n"
				       "{'type':'publish','room_base64':'/w==','text':'in'}\n"
				       "{'type':'leave','id':2,'pattern':'*'}\n"
				       "{'type':'publish','room':'a','text':'out'}"),
			    "{'type':'ok','id':1}\n"
			    "{'type':'message','room_base64':'/w==','pattern':'*'," FROM_GUEST_1
			    ",'position':" EPOCH "1','text':'in'}\n{'type':'ok','id':2}\n");
}

static void the_longest_list_of_members_fits(void **state)
{
	struct rig *rig = *state;
	char name[MEMBER_NAME_MAX];
	const char *heard;

	memset(name, '\\', sizeof(name));
	rig_start(rig, 1);
	for (unsigned i = 0; i < 1001; i++)
		session_rename(probe_session(rig, probe_member(rig, 0, "a")),
			       bytes_of(name, sizeof(name)));
	heard = client_ask(rig, json_client(rig, 0), "{'type':'members','id':1,'room':'a'}");
	assert_contains(heard, "'count':1001,");
	assert_contains(heard, "'session':'1000','vouched':false}]}\n");
}

static void a_script_sees_the_heartbeat_and_whether_to_try_again(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *ann;

	rig_start(rig, 1);
	assert_string_equal(
		client_send(rig, json_client(rig, 0), BINARY, LITERAL("{}")),
		"{'type':'close','code':'not_text','reason':'/ws takes JSON in text "
		"messages','retry':false}\nclose 1003 /ws takes JSON in text messages\n");
	ann = json_client(rig, 0);
	rig_advance(rig, 26 * NS_PER_S);
	assert_string_equal(client_hear(ann), "{'type':'heartbeat'}\nping \n");
	rig_advance(rig, 25 * NS_PER_S);
	assert_contains(client_hear(ann), "'code':'timeout','reason':'a ping went unanswered "
					  "(http.heartbeat)','retry':true}\nclose 1001");
}

static void a_close_is_answered_after_all_that_came_before_it(void **state)
{
	uint8_t buffer[256];
	struct writer out = writer_over(buffer, sizeof(buffer));
	struct rig *rig = *state;

	rig_start(rig, 1);
	put_requests(&out, "{'type':'join','room':'a'}\n"
			   "{'type':'publish','id':1,'room':'a','text':'bye'}");
	put_client_frame(&out, CLOSE, LITERAL(""));
	assert_string_equal(client_send_bytes(rig, json_client(rig, 0), writer_bytes(&out)),
			    "{'type':'ok','id':1,'position':" EPOCH "1'}\n"
			    "{'type':'message','room':'a'," FROM_GUEST_1 ",'position':" EPOCH
			    "1','text':'bye'}\n"
			    "close\n");
}

static void a_client_that_asks_for_more_than_a_backlog_gets_it_all(void **state)
{
	static const char *const requests[] = { "{'type':'get','id':1,'room':'a'}",
						"{'type':'members','id':1,'room':'a'}" };
	struct rig *rig = *state;
	struct rig_stream *ann;

	rig->settings.message_bytes = rig->settings.backlog_bytes = KIB;
	rig_start(rig, 1);
	ann = client_open(rig, 0, "/ws");
	assert_contains(client_hear(ann), "hello");
	for (size_t i = 0; i < ARRAY_SIZE(requests); i++) {
		size_t answer_len = strlen(client_ask(rig, ann, requests[i]));
		uint8_t frames[8 * KIB];
		struct writer out = writer_over(frames, sizeof(frames));

		for (unsigned count = 0; count < 100; count++)
			put_requests(&out, requests[i]);
		assert_int_equal(strlen(client_send_bytes(rig, ann, writer_bytes(&out))),
				 100 * answer_len);
	}
	assert_false(ann->is_gone);
}

/* With so small a backlog, a turn delivers only a few of the batches that came first. */
static void check_waits_for_messages(struct rig *rig, struct rig_stream *ann, struct bytes frames,
				     const char *answer)
{
	struct rig_stream *bob = probe_connect(rig, 1);
	uint64_t pauses = rig_count(rig, catch_up_pauses);
	const char *heard;

	client_ask(rig, ann, "{'type':'join','room':'r'}");
	for (unsigned i = 1; i <= 200; i++) {
		probe_draft(rig, bob, "r", i < 200 ? "early" : "latest");
		publish_commit(rig_shard(rig, 1));
	}
	heard = client_send_bytes(rig, ann, frames);
	assert_contains(heard, "latest");
	assert_contains(strstr(heard, "latest"), answer);
	assert_null(strstr(heard, "error"));
	assert_int_equal(rig_count(rig, catch_up_pauses), pauses + 1);
}

static void a_leave_or_a_close_waits_for_more_messages_than_a_turn_delivers(void **state)
{
	struct rig *rig = *state;
	uint8_t buffer[256];
	struct writer out = writer_over(buffer, sizeof(buffer));
	struct rig_stream *ann;

	rig->settings.backlog_bytes = 16 * KIB;
	rig_start(rig, 2);
	ann = json_client(rig, 0);
	put_requests(&out, "{'type':'leave','id':1,'room':'r'}");
	check_waits_for_messages(rig, ann, writer_bytes(&out), "'id':1");
	out.len = 0;
	put_client_frame(&out, TEXT_START, LITERAL("{\"type\":\"leave\","));
	put_client_frame(&out, END, LITERAL("\"id\":2,\"room\":\"r\"}"));
	check_waits_for_messages(rig, ann, writer_bytes(&out), "'id':2");
	out.len = 0;
	put_client_frame(&out, CLOSE, LITERAL(""));
	check_waits_for_messages(rig, ann, writer_bytes(&out), "close");
}

int run_json_tests(void)
{
	const struct CMUnitTest json[] = {
		cmocka_unit_test(a_conversation_reads_the_same_however_it_is_cut),
		rig_test(publishes_get_their_own_ids_back_and_share_batches),
		rig_test(a_join_replays_history_or_a_resume_or_tells_of_the_gap),
		rig_test(history_is_cut_to_what_a_backlog_holds),
		rig_test(a_last_value_is_set_read_cleared_and_expires),
		rig_test(a_pattern_names_the_room_even_if_that_is_not_text),
		rig_test(the_longest_list_of_members_fits),
		rig_test(a_script_sees_the_heartbeat_and_whether_to_try_again),
		rig_test(a_close_is_answered_after_all_that_came_before_it),
		rig_test(a_leave_or_a_close_waits_for_more_messages_than_a_turn_delivers),
		rig_test(a_client_that_asks_for_more_than_a_backlog_gets_it_all),
	};

	return cmocka_run_group_tests(json, NULL, NULL);
}
