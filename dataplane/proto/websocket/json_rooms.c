/* WebSocket at /ws: carries out the requests of the JSON protocol. */
#include "core/access.h"
#include "core/query.h"
#include "core/shard.h"
#include "proto/json_fields.h"
#include "proto/websocket/events.h"
#include "proto/websocket/handshake.h"
#include "proto/websocket/receive.h"
#include "proto/websocket/request.h"
#include "proto/websocket/websocket.h"

#define MEMBERS_LISTED_MAX 1000
/* So much of a request counts as one step of a turn's budget. */
#define STEP_BYTES 64
#define STEP_ENVELOPE_BYTES 8

static bool has(const struct ws_request *request, enum ws_field field)
{
	return request->given & 1U << field;
}

static struct bytes text_of(const struct ws_request *request, enum ws_field field)
{
	return request->fields[field].text;
}

static uint64_t number_of(const struct ws_request *request, enum ws_field field)
{
	return request->fields[field].number;
}

static bool says(const struct ws_request *request, enum ws_field field, const char *word)
{
	return bytes_equal(text_of(request, field), bytes_of_text(word));
}

/* Tells whether the core granted the request, and answers it if not. */
static bool is_granted(struct session *session, const struct ws_request *request,
		       enum refusal refusal)
{
	if (refusal && refusal != REFUSAL_NOT_YET)
		ws_say_refusal(session, request->id, refusal);
	return !refusal;
}

static void complain(struct session *session, const struct ws_request *request)
{
	shard_count(session->shard, refused_bad_request, 1);
	ws_say_error(session, request->id, request->complaint.code, request->complaint.reason);
}

/* Publishes share a batch only if they share a tag. So a tag is the id less the publish's own
 * number, which is the same for consecutive ids, and the receipt's number restores the id. */
static uint32_t tag_for_id(struct ws_state *state, uint32_t id)
{
	return id == WS_NO_ID ? id : (id - state->publishes++) & WS_ID_MAX;
}

static uint32_t id_for_tag(struct ws_state *state, uint32_t tag)
{
	return tag == WS_NO_ID ? tag : (tag + state->receipts++) & WS_ID_MAX;
}

static bool check_lifetime(struct ws_request *request)
{
	return !has(request, FIELD_LIFETIME_MS) ||
	       (number_of(request, FIELD_LAST) && number_of(request, FIELD_LIFETIME_MS)) ||
	       ws_request_is_bad(request, "lifetime_ms needs \"last\":true, and is at least 1");
}

static void run_publish(struct session *session, struct ws_request *request)
{
	struct publication publication = {
		.room = text_of(request, FIELD_ROOM),
		.message = text_of(request, FIELD_MESSAGE),
		.is_last_value = number_of(request, FIELD_LAST),
		.lifetime_ns =
			MIN(number_of(request, FIELD_LIFETIME_MS), LIFETIME_LONGEST_MS) * NS_PER_MS,
	};

	publication.tag = tag_for_id(ws_state_of(stream_of(session)), request->id);
	publish(session, &publication);
}

static void take_receipt(struct session *session, const struct receipt *receipt)
{
	struct position position = receipt->first;

	for (uint32_t i = 0; i < receipt->count; i++, position.sequence++) {
		uint32_t id = id_for_tag(ws_state_of(stream_of(session)), receipt->tag);

		if (receipt->refusal)
			ws_say_refusal(session, id, receipt->refusal);
		else
			ws_say_published(session, id, position);
	}
}

static bool read_replay(struct ws_request *request, struct join_request *join)
{
	if (has(request, FIELD_HISTORY)) {
		join->after = AFTER_RECENT;
		join->recent = number_of(request, FIELD_HISTORY);
		return !has(request, FIELD_AFTER) ||
		       ws_request_is_bad(request, "give after or history, not both");
	}
	if (!has(request, FIELD_AFTER))
		return true;
	join->after = says(request, FIELD_AFTER, "last") ? AFTER_LAST_VALUE : AFTER_POSITION;
	return join->after == AFTER_LAST_VALUE ||
	       position_parse(text_of(request, FIELD_AFTER), &join->position) == 0 ||
	       ws_request_is_bad(request, "after takes last, or a position that this server gave");
}

static bool read_delivery(struct ws_request *request, struct join_request *join)
{
	if (says(request, FIELD_DELIVERY, "all"))
		join->delivery = DELIVERY_ALL;
	else if (says(request, FIELD_DELIVERY, "latest"))
		join->delivery = DELIVERY_LATEST;
	else if (has(request, FIELD_DELIVERY))
		return ws_request_is_bad(request, "delivery takes all or latest");
	return true;
}

static struct bytes room_or_pattern(const struct ws_request *request)
{
	return text_of(request, has(request, FIELD_PATTERN) ? FIELD_PATTERN : FIELD_ROOM);
}

static void run_join(struct session *session, struct ws_request *request)
{
	struct join_request join = {
		.room = room_or_pattern(request),
		.is_pattern = has(request, FIELD_PATTERN),
		.skips_own = has(request, FIELD_OWN) && !number_of(request, FIELD_OWN),
		.presence = number_of(request, FIELD_PRESENCE) ? PRESENCE_ALWAYS : PRESENCE_NONE,
		.tag = request->id,
	};

	if (read_replay(request, &join) && read_delivery(request, &join))
		is_granted(session, request, member_join(session, &join));
	else
		complain(session, request);
}

static void run_leave(struct session *session, struct ws_request *request)
{
	enum space space = has(request, FIELD_PATTERN) ? SPACE_PATTERNS : SPACE_ROOMS;

	if (is_granted(session, request, member_leave(session, room_or_pattern(request), space)))
		ws_say_ok(session, request->id);
}

static void run_name(struct session *session, struct ws_request *request)
{
	if (is_granted(session, request, session_rename(session, text_of(request, FIELD_NAME))))
		ws_say_identity(session, request->id);
}

static void run_auth(struct session *session, struct ws_request *request)
{
	if (is_granted(session, request,
		       access_authenticate(session, text_of(request, FIELD_TOKEN))))
		ws_say_identity(session, request->id);
}

/* After an answer that may be far larger than its request: a client that asks for many at once is
 * paused, and not closed as slow. */
static void let_client_catch_up(struct session *session)
{
	if (session->output.unsent < session->shard->settings->backlog_bytes / 2)
		return;
	stream_await_output(stream_of(session));
	shard_count(session->shard, http_pauses, 1);
}

static void run_get(struct session *session, struct ws_request *request)
{
	struct bytes room = text_of(request, FIELD_ROOM);
	struct batch *value;

	if (!is_granted(session, request, query_last_value(session, room, &value)))
		return;
	ws_say_value(session, request->id, value);
	if (value)
		batch_release(value, &session->shard->heap);
	let_client_catch_up(session);
}

static void run_clear(struct session *session, struct ws_request *request)
{
	struct bytes room = text_of(request, FIELD_ROOM);
	bool had_one;

	if (is_granted(session, request, query_clear_last_value(session, room, &had_one)))
		ws_say_cleared(session, request->id, had_one);
}

static void run_members(struct session *session, struct ws_request *request)
{
	uint8_t buffer[MEMBERS_LISTED_MAX * JSON_MEMBER_BYTES_MAX];
	struct writer list = writer_over(buffer, sizeof(buffer));
	uint32_t count;
	enum refusal refusal = query_roster(session, text_of(request, FIELD_ROOM),
					    MEMBERS_LISTED_MAX, ws_list_member, &list, &count);

	if (is_granted(session, request, refusal))
		ws_say_members(session, request->id, writer_bytes(&list), count);
	let_client_catch_up(session);
}

static void run_ping(struct session *session, struct ws_request *request)
{
	ws_say_ok(session, request->id);
}

/* Of the forms that share a type, the first whose needs are met applies, or else the last. */
static const struct form {
	const char *type;
	void (*run)(struct session *session, struct ws_request *request);
	unsigned needs, may_have;
} forms[] = {
	{ "publish", run_publish, WS_FIELD(ROOM) | WS_FIELD(MESSAGE),
	  WS_FIELD(LAST) | WS_FIELD(LIFETIME_MS) },
	{ "join", run_join, WS_FIELD(PATTERN), WS_FIELD(OWN) },
	{ "join", run_join, WS_FIELD(ROOM),
	  WS_FIELD(AFTER) | WS_FIELD(HISTORY) | WS_FIELD(DELIVERY) | WS_FIELD(PRESENCE) |
		  WS_FIELD(OWN) },
	{ "leave", run_leave, WS_FIELD(PATTERN), 0 },
	{ "leave", run_leave, WS_FIELD(ROOM), 0 },
	{ "name", run_name, WS_FIELD(NAME), 0 },
	{ "auth", run_auth, WS_FIELD(TOKEN), 0 },
	{ "get", run_get, WS_FIELD(ROOM), 0 },
	{ "clear", run_clear, WS_FIELD(ROOM), 0 },
	{ "members", run_members, WS_FIELD(ROOM), 0 },
	{ "ping", run_ping, 0, 0 },
};

/* NULL, with a complaint, if the request has none. */
static const struct form *find_form(struct ws_request *request)
{
	const struct form *found = NULL;

	for (const struct form *form = forms; form < forms + ARRAY_SIZE(forms); form++) {
		if (!says(request, FIELD_TYPE, form->type))
			continue;
		found = form;
		if ((request->given & form->needs) == form->needs)
			break;
	}
	if (!found)
		ws_request_is_unsupported(request, "unknown type", text_of(request, FIELD_TYPE));
	else if (ws_request_expect(request, found->needs, found->may_have) &&
		 check_lifetime(request))
		return found;
	return NULL;
}

static bool catches_up(const struct session *session, const struct form *form)
{
	if (form->run == run_join)
		return form->needs == WS_FIELD(PATTERN);
	return session->member_count && (form->run == run_leave || form->run == run_auth);
}

/* Returns false if it must be run again. */
static bool run_request(struct session *session, struct ws_arena *arena, struct bytes text)
{
	struct ws_request request;
	const struct form *form =
		ws_request_parse(&request, arena, text) ? find_form(&request) : NULL;

	if (!(form && form->run == run_publish) && !dossier_await_receipts(session))
		return false;
	if (!form)
		complain(session, &request);
	else if (catches_up(session, form) && !shard_can_catch_up(session))
		return false;
	else
		form->run(session, &request);
	if (dossier_defers_request(session))
		return false;
	shard_spend(session, text.len / STEP_BYTES + arena->envelope_len / STEP_ENVELOPE_BYTES);
	return true;
}

static bool take_message(struct stream *stream, struct ws_message message)
{
	struct session *session = &stream->session;
	struct ws_arena arena;
	bool is_taken = true;

	if (message.opcode != WS_TEXT) {
		is_taken = ws_fail(stream, WS_END_NOT_TEXT, "/ws takes JSON in text messages");
	} else if (ws_arena_open(&arena, &session->shard->heap, message.payload.len)) {
		is_taken = run_request(session, &arena, message.payload);
		ws_arena_close(&arena);
	} else {
		session_close(session, CLOSE_MEMORY);
	}
	return is_taken;
}

/* Any message within limits.message fits, however it is escaped. */
static size_t request_max(const struct settings *settings)
{
	return settings->message_bytes * WS_ESCAPE_GROWTH + WS_ARENA_ENVELOPE_MAX;
}

static const struct ws_endpoint endpoint = {
	.codec = { WS_CODEC, .format = &ws_json_format, .published = take_receipt,
		   .joined = ws_say_joined, .evicted = ws_say_evicted, .needs_rooms = true },
	.message = take_message,
	.subprotocol = "yodel.v1",
	.message_max = request_max,
	.put_heartbeat = ws_put_heartbeat,
	.put_farewell = ws_put_close,
};

void ws_serve_json(struct http_request *request)
{
	if (ws_handshake(request, &endpoint, NULL))
		ws_say_hello(http_session(request));
}
