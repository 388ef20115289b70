#include "proto/websocket/events.h"

#include "base/json.h"
#include "core/access.h"
#include "core/shard.h"
#include "proto/json_fields.h"
#include "proto/websocket/request.h"

/* Two names of rooms, one of a member, and the rest. */
#define ENVELOPE_MAX ((2 * ROOM_NAME_MAX + MEMBER_NAME_MAX) * WS_ESCAPE_GROWTH + 256)

/* Writes the fields of an event, each with a comma before it. */
typedef void field_writer(struct writer *out, const void *context);

struct event {
	const char *type;
	uint32_t id;
	field_writer *put_fields; /* NULL if it has none */
	const void *context;
};

static void put_key(struct writer *out, const char *key)
{
	writer_text(out, ",\"");
	writer_text(out, key);
	writer_text(out, "\":");
}

static void put_string(struct writer *out, const char *key, struct bytes text)
{
	put_key(out, key);
	json_put_string(out, text);
}

static void put_text(struct writer *out, const char *key, const char *text)
{
	put_string(out, key, bytes_of_text(text));
}

static void put_number(struct writer *out, const char *key, uint64_t number)
{
	put_key(out, key);
	writer_decimal(out, number);
}

static void put_bool(struct writer *out, const char *key, bool value)
{
	put_key(out, key);
	json_put_bool(out, value);
}

static void put_room(struct writer *out, struct bytes room)
{
	writer_u8(out, ',');
	json_put_bytes(out, "room", "room_base64", room);
}

static void put_position(struct writer *out, const void *context)
{
	const struct position *position = context;

	put_text(out, "position", position_text(*position).text);
}

static void put_event(struct writer *out, const void *context)
{
	const struct event *event = context;
	size_t begun = ws_frame_begin(out);

	writer_text(out, "{\"type\":\"");
	writer_text(out, event->type);
	writer_u8(out, '"');
	if (event->id != WS_NO_ID)
		put_number(out, "id", event->id);
	if (event->put_fields)
		event->put_fields(out, event->context);
	writer_u8(out, '}');
	ws_frame_end(out, WS_TEXT, begun);
}

static void put_next_message(struct writer *out, struct excerpt *excerpt)
{
	put_position(out, &excerpt->position);
	writer_u8(out, ',');
	json_put_bytes(out, "text", "base64", excerpt_take(excerpt));
	writer_u8(out, '}');
}

/* What the messages of a batch have in common is escaped once. */
static void frame_messages(const struct shard *shard UNUSED, struct excerpt excerpt,
			   struct writer *out)
{
	uint8_t buffer[ENVELOPE_MAX];
	struct writer envelope = writer_over(buffer, sizeof(buffer));

	writer_text(&envelope, "{\"type\":\"message\"");
	put_room(&envelope, batch_room(excerpt.batch));
	if (excerpt.pattern.len)
		put_string(&envelope, "pattern", excerpt.pattern);
	writer_u8(&envelope, ',');
	json_put_sender(&envelope, excerpt.batch);
	while (excerpt.count) {
		size_t begun = ws_frame_begin(out);

		writer_put(out, writer_bytes(&envelope));
		put_next_message(out, &excerpt);
		ws_frame_end(out, WS_TEXT, begun);
	}
}

static void put_presence(struct writer *out, const void *context)
{
	const struct batch *notice = context;

	put_room(out, batch_room(notice));
	put_text(out, "event", notice->kind == BATCH_JOINED ? "joined" : "left");
	put_string(out, "name", batch_sender(notice));
	json_put_session(out, notice->sender_id);
	put_bool(out, "vouched", notice->vouched);
}

static void frame_presence(const struct batch *notice, struct writer *out)
{
	put_event(out, &(struct event){ "presence", WS_NO_ID, put_presence, notice });
}

const struct format ws_json_format = { .messages = frame_messages, .presence = frame_presence };

/* A span and not a date, since the client's clock may be wrong. */
static void put_identity(struct writer *out, const void *context)
{
	const struct session *session = context;
	uint32_t left_s = access_seconds_left(session);
	uint8_t spare[MEMBER_NAME_MAX];

	put_string(out, "name", session_name(session, spare));
	if (left_s) /* less the part of this second that may be over */
		put_number(out, "expires_in_ms", (uint64_t)(left_s - 1) * (NS_PER_S / NS_PER_MS));
}

static void put_hello(struct writer *out, const void *context)
{
	const struct session *session = context;
	const struct settings *settings = session->shard->settings;

	put_number(out, "version", 1);
	json_put_session(out, session->id);
	put_identity(out, session);
	put_number(out, "heartbeat_ms", settings->heartbeat_ns / NS_PER_MS);
	put_number(out, "message_bytes", settings->message_bytes);
	put_bool(out, "vouched", name_is_vouched(session->name));
	put_bool(out, "needs_token",
		 shard_takes_tokens(session->shard) && !access_is_admitted(session));
}

void ws_say_hello(struct session *session)
{
	ws_write(session, put_event, &(struct event){ "hello", WS_NO_ID, put_hello, session });
}

void ws_put_heartbeat(struct writer *out)
{
	put_event(out, &(struct event){ .type = "heartbeat", .id = WS_NO_ID });
}

struct cause {
	const char *code, *reason;
};

static void put_cause(struct writer *out, const void *context)
{
	const struct cause *cause = context;

	put_text(out, "code", cause->code);
	put_text(out, "reason", cause->reason);
}

static void put_farewell(struct writer *out, const void *context)
{
	const struct ws_farewell *farewell = context;

	put_cause(out, &(struct cause){ farewell->code, farewell->reason });
	put_bool(out, "retry", farewell->may_retry);
}

void ws_put_close(struct writer *out, const struct ws_farewell *farewell)
{
	put_event(out, &(struct event){ "close", WS_NO_ID, put_farewell, farewell });
}

void ws_say_error(struct session *session, uint32_t id, const char *code, const char *reason)
{
	ws_write(session, put_event,
		 &(struct event){ "error", id, put_cause, &(struct cause){ code, reason } });
}

static const char *code_of(enum refusal refusal)
{
	static const char *const codes[] = {
		[REFUSAL_DENIED] = "denied",
		[REFUSAL_BAD_ROOM] = "bad_room",
		[REFUSAL_BAD_NAME] = "bad_name",
		[REFUSAL_ALREADY_MEMBER] = "already_member",
		[REFUSAL_NOT_MEMBER] = "not_member",
		[REFUSAL_TOO_LARGE] = "too_large",
		[REFUSAL_BANNED] = "banned",
		[REFUSAL_TOKEN_EXPIRED] = "expired",
		[REFUSAL_BUSY] = "busy",
		[REFUSAL_CLUSTER_QUEUE] = "unavailable",
		[REFUSAL_CLUSTER_DOWN] = "unavailable",
		[REFUSAL_CLUSTER_UNSURE] = "unsure",
		[REFUSAL_CLUSTER_TOO_LARGE] = "too_large",
		[REFUSAL_CLUSTER_VALUES_FULL] = "not_kept",
	};

	if (refusal < ARRAY_SIZE(codes) && codes[refusal])
		return codes[refusal];
	if (refusal_is_of_token(refusal))
		return "bad_token";
	return refusal_is_of_rights(refusal) ? "forbidden" : "limit";
}

void ws_say_refusal(struct session *session, uint32_t id, enum refusal refusal)
{
	ws_say_error(session, id, code_of(refusal), refusal_text(refusal));
}

static void say_ok_with(struct session *session, uint32_t id, field_writer *put_fields,
			const void *context)
{
	if (id != WS_NO_ID)
		ws_write(session, put_event, &(struct event){ "ok", id, put_fields, context });
}

void ws_say_ok(struct session *session, uint32_t id)
{
	say_ok_with(session, id, NULL, NULL);
}

void ws_say_identity(struct session *session, uint32_t id)
{
	say_ok_with(session, id, put_identity, session);
}

void ws_say_published(struct session *session, uint32_t id, struct position position)
{
	say_ok_with(session, id, put_position, &position);
}

static void put_admission(struct writer *out, const void *context)
{
	const struct admission *admission = context;

	put_position(out, &admission->position);
	put_text(out, "delivery", admission->delivery == DELIVERY_LATEST ? "latest" : "all");
	put_number(out, "count", admission->members);
}

static void put_gap(struct writer *out, const void *context)
{
	const struct admission *admission = context;

	put_room(out, admission->room);
	put_position(out, &admission->position);
}

void ws_say_joined(struct session *session, const struct admission *admission)
{
	say_ok_with(session, admission->tag, admission->is_pattern ? NULL : put_admission,
		    admission);
	if (admission->gap)
		ws_write(session, put_event,
			 &(struct event){ "gap", WS_NO_ID, put_gap, admission });
}

static void put_lost_room(struct writer *out, const void *room)
{
	put_room(out, *(const struct bytes *)room);
}

static void put_lost_pattern(struct writer *out, const void *pattern)
{
	put_string(out, "pattern", *(const struct bytes *)pattern);
}

void ws_say_evicted(struct session *session, struct bytes room, enum space space)
{
	field_writer *put_name = space == SPACE_PATTERNS ? put_lost_pattern : put_lost_room;

	ws_write(session, put_event, &(struct event){ "evicted", WS_NO_ID, put_name, &room });
}

static void put_value(struct writer *out, const void *context)
{
	const struct batch *value = context;
	struct excerpt excerpt;

	put_key(out, "value");
	if (!value) {
		writer_text(out, "null");
		return;
	}
	excerpt = batch_after(value, 0);
	writer_u8(out, '{');
	json_put_sender(out, value);
	put_next_message(out, &excerpt);
}

void ws_say_value(struct session *session, uint32_t id, const struct batch *value)
{
	say_ok_with(session, id, put_value, value);
}

static void put_cleared(struct writer *out, const void *had_one)
{
	put_bool(out, "cleared", *(const bool *)had_one);
}

void ws_say_cleared(struct session *session, uint32_t id, bool had_one)
{
	say_ok_with(session, id, put_cleared, &had_one);
}

void ws_list_member(void *list, struct bytes name, uint64_t session_id, bool is_vouched)
{
	struct writer *out = list;

	if (out->len)
		writer_u8(out, ',');
	json_put_member(out, name, session_id, is_vouched);
}

struct roll {
	struct bytes list;
	uint32_t count;
};

static void put_roll(struct writer *out, const void *context)
{
	const struct roll *roll = context;

	put_number(out, "count", roll->count);
	put_key(out, "members");
	writer_u8(out, '[');
	writer_put(out, roll->list);
	writer_u8(out, ']');
}

void ws_say_members(struct session *session, uint32_t id, struct bytes list, uint32_t count)
{
	say_ok_with(session, id, put_roll, &(struct roll){ list, count });
}
