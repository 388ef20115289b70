/* Requests that the JSON protocol refuses. */
#include <jansson.h>
#include <stdio.h>

#include "proto/websocket/arena.h"
#include "tests/unit/support/dice.h"
#include "tests/unit/support/probe.h"
#include "tests/unit/support/unit.h"
#include "tests/unit/test_websocket/client.h"

#define NO_ID(code) "{'type':'error','code':'" code "','reason':'"
#define ERROR(code) "{'type':'error','id':1,'code':'" code "','reason':'"
#define BAD ERROR("bad_request")
#define UNPARSED NO_ID("bad_request") "a request is one JSON object"

static char text[7 * MIB];

static void each_fault_has_its_code_and_the_connection_stays(void **state)
{
	static const char *const cases[][2] = {
		{ "hello", UNPARSED },
		{ "[]", UNPARSED },
		{ "{'id':1,'type':'ping'} {}", UNPARSED },
		{ "{'id':1,'id':1,'type':'ping'}", UNPARSED },
		{ "{'id':1,'type':'name','name':'\\ud83d'}", UNPARSED },
		{ "{'id':-1,'type':'ping'}", NO_ID("bad_request") "id must be" },
		{ "{'id':2147483648,'type':'ping'}", NO_ID("bad_request") "id must be" },
		{ "{'id':'1','type':'ping'}", NO_ID("bad_request") "id must be" },
		{ "{'id':1}", BAD "type is missing" },
		{ "{'type':7,'id':1}", BAD "type must be a string" },
		{ "{'id':1,'type':'\\'\\n'}", ERROR("unsupported") "unknown type \\'\\'\\n\\''}" },
		{ "{'colour':1,'id':1,'type':'ping'}", ERROR("unsupported") "unknown field" },
		{ "{'id':1,'type':'ping','room':'a'}", BAD "room has no place" },
		{ "{'id':1,'type':'join'}", BAD "room is missing" },
		{ "{'id':1,'type':'join','room':'a','pattern':'a'}", BAD "room has no place" },
		{ "{'id':1,'type':'join','pattern':'a','after':'last'}", BAD "after has no place" },
		{ "{'id':1,'type':'join','room':'a','after':'x'}", BAD "after takes" },
		{ "{'id':1,'type':'join','room':'a','after':'last','history':1}",
		  BAD "give after" },
		{ "{'id':1,'type':'join','room':'a','history':1.5}", BAD "history must be" },
		{ "{'id':1,'type':'join','room':'a','delivery':''}", BAD "delivery takes" },
		{ "{'id':1,'type':'join','room':'a','own':1}", BAD "own must be true or false" },
		{ "{'id':1,'type':'join','room':''}", ERROR("bad_room") },
		{ "{'id':1,'type':'join','room':'in'}", ERROR("already_member") },
		{ "{'id':1,'type':'join','room':'second'}", ERROR("limit") },
		{ "{'id':1,'type':'leave','pattern':'in'}", ERROR("not_member") },
		{ "{'id':1,'type':'name','name':'a b'}", ERROR("bad_name") },
		{ "{'id':1,'type':'members','room':''}", ERROR("bad_room") },
		{ "{'id':1,'type':'publish','room':'a'}", BAD "text is missing" },
		{ "{'id':1,'type':'publish','room':'a','text':'','base64':''}",
		  BAD "give text or" },
		{ "{'id':1,'type':'publish','room':'a','base64':'aGk'}", BAD "base64 must be" },
		{ "{'id':1,'type':'publish','room':'a','base64':'a=k='}", BAD "base64 must be" },
		{ "{'id':1,'type':'publish','room':'a','base64':'a==='}", BAD "base64 must be" },
		{ "{'id':1,'type':'publish','room':'a','text':'','lifetime_ms':1}",
		  BAD "lifetime" },
		{ "{'id':1,'type':'publish','room':'a','text':'123456789'}", ERROR("too_large") },
		{ "{'type':'publish','room':'','text':''}", NO_ID("bad_room") },
	};
	struct rig *rig = *state;
	struct rig_stream *ann;

	rig->settings.message_bytes = 8;
	rig->settings.session_rooms = 1;
	rig_start(rig, 1);
	ann = client_open(rig, 0, "/ws");
	client_ask(rig, ann, "{'type':'join','room':'in'}");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_contains(client_ask(rig, ann, cases[i][0]), cases[i][1]);
	assert_int_equal(rig_count(rig, messages_published), 0);
	assert_contains(client_ask(rig, ann,
				   "{'type':'publish','id':8,'room':'a','text':''}\nx\n"
				   "{'type':'publish','id':9,'room':'a','text':''}"),
			"-1'}\n" UNPARSED);
}

static const char *repeat(const char *start, const char *piece, size_t count, const char *end)
{
	char *at = stpcpy(text, start);

	while (count--)
		at = stpcpy(at, piece);
	stpcpy(at, end);
	return text;
}

static void a_request_has_exact_limits_beside_its_message(void **state)
{
	const char *list = "{'type':'publish','id':1,'room':'a','text':'','more':[0";
	const char *padded = "{'type':'join','id':1,'room':'a'";
	size_t room = 4 * KIB - strlen(padded) - strlen("}");
	struct rig *rig = *state;
	struct rig_stream *ann;

	rig_start(rig, 1);
	ann = client_open(rig, 0, "/ws");
	assert_null(strstr(client_ask(rig, ann, repeat(list, ",0", 57, "]}")), "64 values"));
	assert_contains(client_ask(rig, ann, repeat(list, ",0", 58, "]}")), "64 values");
	assert_contains(client_ask(rig, ann, repeat(padded, " ", room + 1, "}")), "4 KiB");
	assert_contains(client_ask(rig, ann, repeat(padded, " ", room, "}")), "{'type':'ok'");
}

static void a_whole_request_has_an_exact_limit(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *ann;

	rig->settings.message_bytes = KIB;
	rig_start(rig, 1);
	ann = client_open(rig, 0, "/ws");
	assert_contains(client_ask(rig, ann, repeat("", " ", 10 * KIB, "")), "{'type':'error'");
	assert_int_equal(ann->stream.session.state, SESSION_OPEN);
	assert_contains(client_ask(rig, ann, repeat("", " ", 10 * KIB + 1, "")), "close 1009");
}

static void the_largest_message_fits_however_it_is_escaped(void **state)
{
	const char *start = "{'type':'publish','id':1,'room':'a','text':'";
	struct rig *rig = *state;
	struct rig_stream *ann;

	rig->settings.message_bytes = 64 * KIB;
	rig_start(rig, 1);
	ann = client_open(rig, 0, "/ws");
	assert_contains(client_ask(rig, ann, repeat(start, "\\u0001", 64 * KIB, "'}")),
			"{'type':'ok','id':1");
	assert_contains(client_ask(rig, ann, repeat(start, "x", 64 * KIB + 1, "'}")),
			ERROR("too_large"));
	assert_contains(client_ask(rig, ann, repeat(start, "x", 400 * KIB, "'}")),
			"'retry':false}\nclose 1009");
}

/* The arena asserts that it is large enough. A token's buffer is emptiest just after it doubles. */
static void the_costliest_texts_fit_the_arena(void **state)
{
	struct rig *rig = *state;
	struct rig_stream *ann;

	rig_start(rig, 1);
	ann = client_open(rig, 0, "/ws");
	for (size_t len = 2 * KIB - 4; len <= 2 * KIB; len++)
		assert_contains(client_ask(rig, ann, repeat("{'", "k", len, "':1,'text':''}")),
				"field");
	for (size_t len = 256 * KIB - 4; len <= 256 * KIB; len++)
		assert_contains(client_ask(rig, ann, repeat("{'base64':'", "A", len, "'}")),
				"bad_request");
	assert_contains(client_ask(rig, ann, repeat("{'", "k", 4 * KIB - 6, "':1}")), "field");
	assert_contains(client_ask(rig, ann, repeat("{'", "k", 4 * KIB - 5, "':1}")), UNPARSED);
	assert_contains(client_ask(rig, ann, repeat("{'text':'x'", " ", 4 * KIB, "}")),
			"message'}");
	assert_contains(client_ask(rig, ann, repeat("", "{'':", 63, "1")), UNPARSED);
	assert_contains(client_ask(rig, ann, repeat("{'id':[", "{},", 30, "1]}")), "id must be");
	assert_contains(client_ask(rig, ann, repeat("{'id':[", "{},", 300000, "1]}")), UNPARSED);
	assert_contains(client_ask(rig, ann, repeat("", "[", 300000, "")), UNPARSED);
	assert_contains(client_ask(rig, ann, repeat("{'id':1,'type':'", "\\',[{", 99, "'}")),
			ERROR("unsupported"));
}

static void assert_lines_are_json(const char *heard)
{
	for (size_t len; *heard; heard += len + 1) {
		json_t *event;

		len = strcspn(heard, "\n");
		for (size_t i = 0; i < len; i++)
			text[i] = (char)(heard[i] == '\'' ? '"' : heard[i]);
		event = json_loadb(text, len, JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, NULL);
		assert_true(json_is_string(json_object_get(event, "type")));
		json_decref(event);
	}
}

static void garbled_requests_only_ever_get_json(void **state)
{
	static const char *const requests[] = {
		"{'type':'publish','id':1,'room':'a','text':'\\u00e9\\u0007\\\\'}",
		"{'type':'publish','id':2,'room_base64':'YQ==','base64':'gICA','last':true}",
		"{'type':'join','id':3,'room':'a','history':2,'presence':true}",
		"{'type':'leave','id':4,'room':'a'}",
		"{'type':'get','id':5,'room':'a'}",
		"{'type':'name','id':6,'name':'\\ud83c\\udfd4'}",
	};
	static const char noise[] = "'\\{}[],:u09aZ=-. \t";
	struct dice dice = dice_seeded(1);
	struct rig *rig = *state;
	struct rig_stream *ann;

	rig_start(rig, 1);
	ann = client_open(rig, 0, "/ws");
	for (unsigned round = 0; round < 3000; round++) {
		char request[128];
		int len = snprintf(request, sizeof(request), "%s",
				   requests[dice_roll(&dice, ARRAY_SIZE(requests))]);

		while (dice_chance(&dice, 50))
			request[dice_roll(&dice, (size_t)len)] =
				noise[dice_roll(&dice, strlen(noise))];
		assert_lines_are_json(client_ask(rig, ann, request));
	}
	assert_false(ann->is_gone);
	assert_true(rig_count(rig, messages_delivered) > 100);
}

static void a_message_goes_round_jansson_and_reads_as_it_would_there(void **state)
{
	static const char *const starts[] = { "{\"text\":\"", "{\"a\":\"text\",\"base64\" :\n\"",
					      "{\"\\\"text\":\"\\\\\",\"t\\u0065xt\":\"" };
	static const char *const pieces[] = { "a",
					      "\xc3\xa9",
					      "\\n",
					      "\\/",
					      "\\b\\f\\r\\t",
					      "\\\\",
					      "\\\"",
					      "\\u0000",
					      "\\u007F",
					      "\\u0080",
					      "\\u07ff",
					      "\\u0800",
					      "\\uffff",
					      "\\ud800\\udc00",
					      "\\uDBFF\\uDFFF",
					      "\\ud83c",
					      "\\udfd4",
					      "\\u12",
					      "\\",
					      "\t",
					      "\"",
					      "\",\"b\":\"" };
	struct dice dice = dice_seeded(2);
	unsigned accepted = 0;

	rig_start(*state, 1);
	for (unsigned round = 0; round < 20000; round++) {
		const char *start = starts[round % ARRAY_SIZE(starts)];
		char *end = stpcpy(text, start);
		json_t *expected, *parsed;
		struct ws_arena arena;

		while (dice_chance(&dice, 80))
			end = stpcpy(end, pieces[dice_roll(&dice, ARRAY_SIZE(pieces))]);
		stpcpy(end, dice_chance(&dice, 90) ? "\"}" : "");
		expected = json_loads(text, JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, NULL);
		assert_true(ws_arena_open(&arena, &rig_shard(*state, 0)->heap, strlen(text)));
		parsed = ws_arena_parse(&arena, bytes_of_text(text));
		if (expected ? !json_equal(expected, parsed) : parsed != NULL)
			fail_msg("%s is read otherwise", text);
		if (json_object_size(parsed) && !json_object_get(parsed, "b"))
			assert_int_equal(arena.envelope_len, strlen(start) + strlen("\"}"));
		accepted += parsed != NULL;
		ws_arena_close(&arena);
		json_decref(expected);
	}
	assert_in_range(accepted, 5000, 15000);
}

static void costly_requests_are_spread_over_turns(void **state)
{
	static uint8_t frames[512 * KIB];
	struct writer out = writer_over(frames, sizeof(frames));
	struct rig *rig = *state;
	struct rig_stream *ann;

	rig_start(rig, 1);
	ann = client_open(rig, 0, "/ws");
	for (unsigned i = 0; i < 100; i++)
		put_requests(&out, repeat("{", " ", 4000, "}"));
	client_feed(rig, ann, writer_bytes(&out));
	assert_in_range(rig_count(rig, refused_bad_request), 1, 50);
	rig_settle(rig);
	assert_int_equal(rig_count(rig, refused_bad_request), 100);
}

int run_bad_json_tests(void)
{
	const struct CMUnitTest bad_json[] = {
		rig_test(each_fault_has_its_code_and_the_connection_stays),
		rig_test(a_request_has_exact_limits_beside_its_message),
		rig_test(a_whole_request_has_an_exact_limit),
		rig_test(the_largest_message_fits_however_it_is_escaped),
		rig_test(the_costliest_texts_fit_the_arena),
		rig_test(garbled_requests_only_ever_get_json),
		rig_test(a_message_goes_round_jansson_and_reads_as_it_would_there),
		rig_test(costly_requests_are_spread_over_turns),
	};

	return cmocka_run_group_tests(bad_json, NULL, NULL);
}
