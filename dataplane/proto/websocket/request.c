#include "proto/websocket/request.h"

#include <stdarg.h>
#include <stdio.h>

#include "proto/websocket/unbase64.h"

#define QUOTED_MAX 32
/* The largest that JavaScript holds exactly. */
#define NUMBER_MAX ((INT64_C(1) << 53) - 1)

enum kind {
	KIND_TEXT,
	KIND_BASE64,
	KIND_ID,
	KIND_NUMBER,
	KIND_SWITCH
};

static const char *const kind_descriptions[] = {
	[KIND_TEXT] = "a string",
	[KIND_BASE64] = "a string in base64, with its padding",
	[KIND_ID] = "a whole number from 0 to 2147483647",
	[KIND_NUMBER] = "a whole number from 0 to 9007199254740991",
	[KIND_SWITCH] = "true or false",
};

/* The keys of a publish come first, since that is most requests. */
static const struct key {
	const char *name;
	enum ws_field field;
	enum kind kind;
} keys[] = {
	{ "id", FIELD_ID, KIND_ID },
	{ "type", FIELD_TYPE, KIND_TEXT },
	{ "room", FIELD_ROOM, KIND_TEXT },
	{ "text", FIELD_MESSAGE, KIND_TEXT },
	{ "room_base64", FIELD_ROOM, KIND_BASE64 },
	{ "base64", FIELD_MESSAGE, KIND_BASE64 },
	{ "name", FIELD_NAME, KIND_TEXT },
	{ "pattern", FIELD_PATTERN, KIND_TEXT },
	{ "after", FIELD_AFTER, KIND_TEXT },
	{ "history", FIELD_HISTORY, KIND_NUMBER },
	{ "delivery", FIELD_DELIVERY, KIND_TEXT },
	{ "presence", FIELD_PRESENCE, KIND_SWITCH },
	{ "own", FIELD_OWN, KIND_SWITCH },
	{ "last", FIELD_LAST, KIND_SWITCH },
	{ "lifetime_ms", FIELD_LIFETIME_MS, KIND_NUMBER },
	{ "token", FIELD_TOKEN, KIND_TEXT },
};

bool ws_request_is_bad(struct ws_request *request, const char *format, ...)
{
	va_list arguments;

	request->complaint.code = "bad_request";
	va_start(arguments, format);
	vsnprintf(request->complaint.reason, sizeof(request->complaint.reason), format, arguments);
	va_end(arguments);
	return false;
}

/* A long name is left out, since cutting it could split a character. */
bool ws_request_is_unsupported(struct ws_request *request, const char *what, struct bytes name)
{
	if (name.len > QUOTED_MAX)
		name = bytes_of_text("...");
	ws_request_is_bad(request, "%s \"%.*s\"", what, (int)name.len, (const char *)name.data);
	request->complaint.code = "unsupported";
	return false;
}

static bool read_value(struct ws_request *request, struct ws_arena *arena, const struct key *key,
		       const json_t *value)
{
	struct bytes *text = &request->fields[key->field].text;
	uint64_t *number = &request->fields[key->field].number;

	*text = bytes_of(json_string_value(value), json_string_length(value));
	*number = json_is_true(value) ? 1 : (uint64_t)json_integer_value(value);
	switch (key->kind) {
	case KIND_TEXT:
		return json_is_string(value);
	case KIND_BASE64:
		return json_is_string(value) &&
		       unbase64(*text, ws_arena_take(arena, unbase64_room(*text)), text);
	case KIND_ID:
		return json_is_integer(value) && *number <= WS_ID_MAX;
	case KIND_NUMBER:
		return json_is_integer(value) && *number <= NUMBER_MAX;
	default:
		return json_is_boolean(value);
	}
}

static const struct key *key_of_field(enum ws_field field)
{
	const struct key *key = keys;

	while (key->field != field)
		key++;
	return key;
}

static bool read_field(struct ws_request *request, struct ws_arena *arena, const struct key *key,
		       const json_t *value)
{
	if (!value || json_is_null(value))
		return true;
	if (request->given & 1U << key->field)
		return ws_request_is_bad(request, "give %s or %s, not both",
					 key_of_field(key->field)->name, key->name);
	if (!read_value(request, arena, key, value))
		return ws_request_is_bad(request, "%s must be %s", key->name,
					 kind_descriptions[key->kind]);
	request->given |= 1U << key->field;
	return true;
}

static const struct key *key_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (strcmp(keys[i].name, name) == 0)
			return &keys[i];
	return NULL;
}

static bool read_fields(struct ws_request *request, struct ws_arena *arena, json_t *object)
{
	const char *name;
	json_t *value;

	json_object_foreach(object, name, value)
	{
		const struct key *key = key_named(name);

		if (!key)
			return ws_request_is_unsupported(request, "unknown field",
							 bytes_of_text(name));
		if (key->field != FIELD_ID && !read_field(request, arena, key, value))
			return false;
	}
	return true;
}

bool ws_request_parse(struct ws_request *request, struct ws_arena *arena, struct bytes text)
{
	json_t *object = ws_arena_parse(arena, text);

	*request = (struct ws_request){ .id = WS_NO_ID };
	if (!json_is_object(object))
		return ws_request_is_bad(
			request,
			"a request is one JSON object with no repeated key or lone "
			"surrogate, and at most %d values and 4 KiB beside its message",
			WS_ARENA_VALUES_MAX);
	if (!read_field(request, arena, key_of_field(FIELD_ID), json_object_get(object, "id")))
		return false;
	if (request->given & WS_FIELD(ID))
		request->id = (uint32_t)request->fields[FIELD_ID].number;
	return read_fields(request, arena, object) &&
	       ws_request_expect(request, WS_FIELD(TYPE), ~0U);
}

static const char *name_of_first(unsigned fields)
{
	return key_of_field((enum ws_field)__builtin_ctz(fields))->name;
}

bool ws_request_expect(struct ws_request *request, unsigned needs, unsigned may_have)
{
	unsigned missing = needs & ~request->given;
	unsigned extra = request->given & ~(needs | may_have | WS_FIELD(TYPE) | WS_FIELD(ID));

	if (missing)
		return ws_request_is_bad(request, "%s is missing", name_of_first(missing));
	if (extra)
		return ws_request_is_bad(request, "%s has no place in this request",
					 name_of_first(extra));
	return true;
}
