/* The frames that DATA and LOOSE packets carry: requests, their answers, and a room's traffic.
 *
 * A writer puts a whole frame. A parser takes a frame's body, returns false if it is too short,
 * and ignores what follows the fields that it knows. PUBLISH, MESSAGE and AUTH, whose body is the
 * message or token itself, and LEFT, which has none, need only wire_put_frame().
 */
#pragma once

#include "base/position.h"
#include "proto/datagram/wire.h"

enum wire_frame_type {
	/* From the client. Each but TO gets one answer, in order: REFUSED, or the one named. */
	WIRE_TO = 0x01, /* where each PUBLISH after it goes */
	WIRE_PUBLISH = 0x02, /* PUBLISHED */
	WIRE_JOIN = 0x03, /* JOINED */
	WIRE_LEAVE = 0x04, /* LEFT */
	WIRE_WHO = 0x05, /* DONE with the number of members, after a MEMBER for each of the first */
	WIRE_GET_LAST = 0x06, /* DONE with 0, or with 1 after a FROM and a MESSAGE */
	WIRE_CLEAR_LAST = 0x07, /* DONE with 0 or 1 */
	WIRE_AUTH = 0x08, /* DONE with the seconds that the token has left, or 0 if it never ends */

	/* Answers. */
	WIRE_REFUSED = 0x40,
	WIRE_PUBLISHED = 0x41,
	WIRE_JOINED = 0x42,
	WIRE_LEFT = 0x43,
	WIRE_DONE = 0x44,

	/* All else from the server. */
	WIRE_FROM = 0x80, /* whence each MESSAGE and TOO_LARGE after it comes */
	WIRE_MESSAGE = 0x81,
	WIRE_TOO_LARGE = 0x82, /* takes the position of a message that does not fit */
	WIRE_PRESENCE = 0x83,
	WIRE_MEMBER = 0x84,
	WIRE_EVICTED = 0x85, /* a new token does not grant a room; its body is that of a LEAVE */
};

/* The flags of requests. The server refuses one that it does not know. */
#define WIRE_FLAG_PATTERN 0x01 /* JOIN and LEAVE: the room is a glob */
#define WIRE_FLAG_SKIP_OWN 0x02 /* JOIN */
#define WIRE_FLAG_LAST_VALUE 0x04 /* TO */

#define WIRE_WHO_MAX 1000 /* MEMBER frames for one WHO */

enum wire_after {
	WIRE_AFTER_NOW = 0,
	WIRE_AFTER_POSITION = 1,
	WIRE_AFTER_LAST_VALUE = 2,
};

enum wire_delivery {
	WIRE_DELIVERY_AS_ROOM = 0,
	WIRE_DELIVERY_ALL = 1,
	WIRE_DELIVERY_LATEST = 2,
};

enum wire_notices {
	WIRE_NOTICES_NONE = 0,
	WIRE_NOTICES_SMALL_ROOM = 1,
	WIRE_NOTICES_ALWAYS = 2,
};

enum wire_refusal {
	WIRE_REFUSED_UNSUPPORTED = 1,
	WIRE_REFUSED_MALFORMED = 2,
	WIRE_REFUSED_DENIED = 3,
	WIRE_REFUSED_BAD_ROOM = 4,
	WIRE_REFUSED_BAD_NAME = 5,
	WIRE_REFUSED_ALREADY_MEMBER = 6,
	WIRE_REFUSED_NOT_MEMBER = 7,
	WIRE_REFUSED_TOO_LARGE = 8,
	WIRE_REFUSED_TOO_MANY_ROOMS = 9,
	WIRE_REFUSED_TOO_MANY_PATTERNS = 10,
	WIRE_REFUSED_TOO_MANY_JOINS = 11,
	WIRE_REFUSED_WORKER_FULL = 12,
	WIRE_REFUSED_LAST_VALUES_FULL = 13,
	WIRE_REFUSED_NO_MEMORY = 14,
	WIRE_REFUSED_BAD_TOKEN = 15,
	WIRE_REFUSED_EXPIRED = 16,
	WIRE_REFUSED_BANNED = 17,
	WIRE_REFUSED_BUSY = 18,
	WIRE_REFUSED_UNAVAILABLE = 19,
	WIRE_REFUSED_STORAGE_FULL = 20,
	/* After these two, the request may have had an effect. */
	WIRE_REFUSED_UNSURE = 21,
	WIRE_REFUSED_NOT_KEPT = 22,
};

/* The body of LEAVE, WHO, GET_LAST and CLEAR_LAST, and how every other request starts. */
struct wire_target {
	uint8_t flags;
	struct bytes room;
};

struct wire_to {
	struct wire_target target;
	uint64_t lifetime_ms; /* on the wire only with WIRE_FLAG_LAST_VALUE; 0 is for ever */
};

struct wire_join {
	struct wire_target target;
	uint8_t delivery; /* enum wire_delivery */
	uint8_t notices; /* enum wire_notices: of presence */
	uint8_t after; /* enum wire_after */
	struct position position; /* for WIRE_AFTER_POSITION */
};

/* Answers `count` requests, which is 1 unless they were publishes. */
struct wire_refused {
	uint32_t count;
	uint16_t code; /* enum wire_refusal, or one from a later server */
	struct bytes text;
};

/* Answers `count` publishes, whose sequences are consecutive. */
struct wire_published {
	uint32_t count;
	struct position first;
};

struct wire_joined {
	bool is_pattern;
	bool gap; /* what the join asked to have replayed is gone */
	struct bytes room;
	uint8_t delivery; /* WIRE_DELIVERY_ALL or WIRE_DELIVERY_LATEST */
	uint32_t members;
	struct position position; /* what follows is whole from just after here */
};

struct wire_from {
	bool vouched; /* a token proved the sender's name */
	bool is_answer; /* to GET_LAST, and so no part of the room's traffic */
	struct bytes room;
	struct bytes sender;
	struct bytes pattern; /* the one that matched, or empty for a member of the room itself */
	struct position position; /* of the next message; each adds 1 to the sequence */
};

struct wire_presence {
	bool joined; /* or else left */
	bool vouched;
	struct bytes room;
	struct bytes name;
};

struct wire_member {
	struct bytes name;
	bool vouched;
};

/* For LEAVE, WHO, GET_LAST and CLEAR_LAST. */
void wire_put_request(struct writer *out, enum wire_frame_type type,
		      const struct wire_target *target);
void wire_put_to(struct writer *out, const struct wire_to *to);
void wire_put_join(struct writer *out, const struct wire_join *join);

bool wire_parse_request(struct bytes body, struct wire_target *target);
bool wire_parse_to(struct bytes body, struct wire_to *to);
bool wire_parse_join(struct bytes body, struct wire_join *join);

void wire_put_refused(struct writer *out, const struct wire_refused *refused);
void wire_put_published(struct writer *out, const struct wire_published *published);
void wire_put_joined(struct writer *out, const struct wire_joined *joined);
void wire_put_from(struct writer *out, const struct wire_from *from);
void wire_put_presence(struct writer *out, const struct wire_presence *presence);
void wire_put_member(struct writer *out, const struct wire_member *member);
/* For DONE, and for TOO_LARGE, whose number is the message's size. */
void wire_put_number(struct writer *out, enum wire_frame_type type, uint32_t number);

bool wire_parse_refused(struct bytes body, struct wire_refused *refused);
bool wire_parse_published(struct bytes body, struct wire_published *published);
bool wire_parse_joined(struct bytes body, struct wire_joined *joined);
bool wire_parse_from(struct bytes body, struct wire_from *from);
bool wire_parse_presence(struct bytes body, struct wire_presence *presence);
bool wire_parse_member(struct bytes body, struct wire_member *member);
bool wire_parse_number(struct bytes body, uint32_t *number);
