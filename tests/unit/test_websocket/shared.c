/* Shared rooms, on a fake link. */
#include "tests/unit/support/fake_link.h"
#include "tests/unit/support/pipeline.h"
#include "tests/unit/support/unit.h"
#include "tests/unit/test_websocket/client.h"

#define OPENING(target) \
	"GET " target " HTTP/1.1\r\nHost: localhost\r\n" UPGRADE VERSION_13 KEY "\r\n"
#define PUBLISH "{'type':'publish','id':1,'room':'s','text':'a'}"
#define JOIN "{'type':'join','id':2,'room':'s'}"

static void put_fragments(struct writer *out, struct bytes start, struct bytes end)
{
	put_client_frame(out, TEXT_START, start);
	put_client_frame(out, END, end);
}

/* What is not JSON names something that a line of text cannot express. */
static void put_request(struct writer *out, const char *request)
{
	if (strcmp(request, "fragments") == 0)
		put_fragments(out, LITERAL("{\"type\":\"get\","),
			      LITERAL("\"id\":9,\"room\":\"sa\"}"));
	else if (strcmp(request, "bad text") == 0)
		put_fragments(out, LITERAL("a"), LITERAL("b\xff"));
	else if (strcmp(request, "cut text") == 0)
		put_fragments(out, LITERAL("a"), LITERAL("b\xc3"));
	else if (strcmp(request, "stray") == 0)
		put_client_frame(out, END, LITERAL("a"));
	else if (strcmp(request, "binary") == 0)
		put_client_frame(out, BINARY, LITERAL("a"));
	else if (strcmp(request, "close") == 0)
		put_client_frame(out, CLOSE, LITERAL("\x03\xe8"));
	else if (strcmp(request, "unmasked") == 0)
		writer_text(out, "\x81\x01x");
	else if (strcmp(request, "huge") == 0)
		writer_text(out, "\x81\xfe\xff\xffmask");
	else
		put_requests(out, request);
}

static void requests_get_the_same_answers(void **state UNUSED)
{
	static const char *const requests[] = {
		"{'type':'publish','id':1,'room':'sa','text':'a'}",
		"{'type':'publish','id':2,'room':'sa','text':'b','last':true}",
		"{'type':'publish','room':'sb','text':'c'}",
		"{'type':'publish','id':3,'room':'local','text':'d'}",
		"{'type':'publish','id':4,'room':'sa','text':'e','lifetime_ms':5}",
		"{'type':'publish','id':5,'room':'','text':'f'}",
		"{'type':'join','id':6,'room':'sa','own':false,'after':'last'}",
		"{'type':'join','id':7,'room':'sb','own':false,'history':3,'presence':true}",
		"{'type':'leave','id':8,'room':'sa'}",
		"{'type':'leave','id':8,'room':'sb'}",
		"{'type':'clear','id':10,'room':'sa'}",
		"{'type':'members','id':11,'room':'sb'}",
		"{'type':'ping','id':12}",
		"{",
		"fragments",
		NULL,
	};
	static const char *const endings[] = { "bad text", "cut text", "stray", "binary",
					       "close",	   "unmasked", "huge",	NULL };

	pipeline_check(&(struct pipeline){ RIG_HTTP_TCP, OPENING("/ws"), requests, endings,
					   put_request, client_hear });
}

static struct rig_stream *open_raw(struct rig *rig)
{
	struct rig_stream *client = rig_connect(rig, 1, RIG_HTTP_TCP, true);

	assert_string_equal(rig_say(rig, client, OPENING("/rooms/s")), "");
	fake_link_serve();
	client_take_head(client);
	return client;
}

static void a_ping_does_not_wait_for_a_receipt(void **state)
{
	struct rig_stream *client = client_open(*state, 1, "/ws");

	client_hear(client);
	assert_string_equal(client_ask(*state, client, PUBLISH), "");
	assert_string_equal(client_send(*state, client, PING, LITERAL("a")), "pong a\n");
	fake_link_answer(DESK_WRITER, REFUSAL_CLUSTER_UNSURE);
	assert_contains(client_hear(client), "'id':1,'code':'unsure'");
}

static void a_paused_client_owes_no_pong(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *client = client_open(rig, 1, "/ws");

	client_ask(rig, client, JOIN);
	rig_advance(rig, 4 * rig->settings.heartbeat_ns);
	fake_link_answer(DESK_FOLLOWER, REFUSAL_CLUSTER_DOWN);
	assert_contains(client_hear(client), "'id':2,'code':'unavailable'");
	assert_false(client->is_gone);
}

static void a_raw_member_gets_one_close_for_its_first_refusal(void **state)
{
	struct rig_stream *client = open_raw(*state);
	const char *heard;

	client_send(*state, client, TEXT, LITERAL("a"));
	client_send(*state, client, TEXT, LITERAL("b"));
	assert_string_equal(client_send(*state, client, CLOSE, LITERAL("")), "");
	fake_link_answer(DESK_WRITER, REFUSAL_CLUSTER_UNSURE);
	assert_true(client->is_gone);
	heard = client_hear(client);
	assert_contains(heard, "close 4002 ");
	assert_string_equal(strchr(heard, '\n'), "\n");
}

static void lost_news_closes_with_a_gap(void **state)
{
	struct rig_stream *raw = open_raw(*state), *json = client_open(*state, 0, "/ws");

	client_ask(*state, json, JOIN);
	fake_link_serve();
	fake_link_lose_log();
	assert_contains(client_hear(raw), "close 4000 gap");
	assert_contains(client_hear(json), "'retry':true}\nclose 4000 gap");
}

int run_shared_tests(void)
{
	const struct CMUnitTest shared[] = {
		cmocka_unit_test(requests_get_the_same_answers),
		fake_link_test(a_ping_does_not_wait_for_a_receipt),
		fake_link_test(a_paused_client_owes_no_pong),
		fake_link_test(a_raw_member_gets_one_close_for_its_first_refusal),
		fake_link_test(lost_news_closes_with_a_gap),
	};

	return cmocka_run_group_tests(shared, NULL, NULL);
}
