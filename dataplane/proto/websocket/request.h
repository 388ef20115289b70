/* A request of the JSON protocol, read into fields of known kinds. */
#pragma once

#include "proto/websocket/arena.h"

#define WS_ID_MAX INT32_MAX
#define WS_NO_ID (UINT32_C(1) << 31)

enum ws_field {
	FIELD_ID,
	FIELD_TYPE,
	FIELD_NAME,
	FIELD_ROOM, /* room or room_base64 */
	FIELD_PATTERN,
	FIELD_MESSAGE, /* text or base64 */
	FIELD_AFTER,
	FIELD_HISTORY,
	FIELD_DELIVERY,
	FIELD_PRESENCE,
	FIELD_OWN,
	FIELD_LAST,
	FIELD_LIFETIME_MS,
	FIELD_TOKEN,
	FIELD_COUNT,
};

/* As in WS_FIELD(ROOM) | WS_FIELD(OWN). */
#define WS_FIELD(name) (1U << FIELD_##name)

/* What is wrong with a request, before the core has seen it. */
struct ws_complaint {
	const char *code;
	char reason[128];
};

struct ws_request {
	uint32_t id; /* or WS_NO_ID */
	unsigned given; /* a set of fields; one that is null is not given */
	struct {
		struct bytes text; /* in the arena */
		uint64_t number; /* for true, 1 */
	} fields[FIELD_COUNT];
	struct ws_complaint complaint; /* after any of these has returned false */
};

/* Gives the id even when it fails, if there is one to be had. */
bool ws_request_parse(struct ws_request *request, struct ws_arena *arena, struct bytes text);
/* Checks that it has all that it `needs`, and beyond that only what it `may_have`. */
bool ws_request_expect(struct ws_request *request, unsigned needs, unsigned may_have);
/* Always return false. What they format must be UTF-8, and short enough to be kept whole. */
bool ws_request_is_bad(struct ws_request *request, const char *format, ...) PRINTF_LIKE(2, 3);
bool ws_request_is_unsupported(struct ws_request *request, const char *what, struct bytes name);
