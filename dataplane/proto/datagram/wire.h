/* The packets of chat on datagrams, as docs/datagram-protocol.md specifies them. Both ends use
 * this, so it depends on base/ alone. Every number here is part of the wire format.
 *
 * Ownership: whatever a parser gives points into the bytes that it was given.
 */
#pragma once

#include "base/cursor.h"
#include "base/writer.h"

#define WIRE_MAGIC 0xd9
#define WIRE_PROTOCOL_VERSION 1
#define WIRE_FROM_SERVER 0x80 /* in the type's byte */

#define WIRE_ID_BYTES 16
#define WIRE_TOKEN_BYTES 8 /* the body of CHALLENGE and PROOF */
#define WIRE_HEADER_BYTES (4 + WIRE_ID_BYTES)
#define WIRE_DATA_HEAD_BYTES (WIRE_HEADER_BYTES + 8) /* no type has more before its body */
#define WIRE_LOOSE_HEAD_BYTES (WIRE_HEADER_BYTES + 4)
#define WIRE_FRAME_HEAD_BYTES 3

/* The range of a session's datagram size. The least holds the longest FROM frame. */
#define WIRE_DATAGRAM_MIN 640
#define WIRE_DATAGRAM_DEFAULT 1200
#define WIRE_DATAGRAM_MAX 8192

#define WIRE_WINDOW 256 /* how far a sequence may run ahead of the cumulative ack */
#define WIRE_BITMAP_MIN 4 /* makes an ACK as long as the CHALLENGE that it may draw */
#define WIRE_BITMAP_MAX (WIRE_WINDOW / 8)
#define WIRE_GROUP_MAX 32 /* DATA packets under one PARITY */

enum wire_type {
	WIRE_VERSION = 0, /* from the server, whose version is in the header; no body */
	WIRE_HELLO = 1,
	WIRE_COOKIE = 2, /* the id is the client's nonce, and the body is the session's id */
	WIRE_CONNECT = 3,
	WIRE_WELCOME = 4,
	WIRE_DATA = 5,
	WIRE_ACK = 6,
	WIRE_PING = 7, /* an ACK that asks for one */
	WIRE_LOOSE = 8,
	WIRE_PARITY = 9,
	WIRE_CHALLENGE = 10,
	WIRE_PROOF = 11, /* returns the body of a CHALLENGE */
	WIRE_CLOSE = 12,
	WIRE_RESET = 13, /* the server knows no such session; no body */
};

/* A session's id or, in HELLO and COOKIE, the client's nonce. */
struct wire_id {
	uint8_t bytes[WIRE_ID_BYTES];
};

struct wire_packet {
	enum wire_type type;
	bool from_server;
	struct wire_id id;
	uint8_t group; /* DATA: its place in a parity group, from 1, or 0. PARITY: how many. */
	uint32_t sequence; /* DATA and LOOSE: its own. PARITY: the first of its group. */
	uint32_t ack; /* DATA, ACK and PING: all before this were consumed */
	uint16_t lengths; /* PARITY: the XOR of the lengths of its group's bodies */
	struct bytes body; /* DATA and LOOSE: whole frames. ACK and PING: the bitmap. */
};

enum wire_fault {
	WIRE_OK,
	WIRE_FOREIGN, /* not this protocol */
	WIRE_TRUNCATED, /* shorter than its type needs, or cut inside a frame */
	WIRE_OTHER_VERSION, /* `type`, `from_server` and `id` are valid, as in every version */
	WIRE_BAD_TYPE, /* unknown, or not one that its side sends */
};

enum wire_fault wire_parse(struct bytes datagram, struct wire_packet *packet);
/* All but the body. */
void wire_put_head(struct writer *out, const struct wire_packet *packet);
void wire_put_packet(struct writer *out, const struct wire_packet *packet);

/* Frames, and the options of CONNECT, are a type, a length and a body. */
struct wire_frame {
	uint8_t type;
	struct bytes body;
};

/* False at the end, and for a frame that is cut short, which sets `ran_short`. */
bool wire_take_frame(struct cursor *frames, struct wire_frame *frame);
bool wire_frames_are_whole(struct bytes frames);

void wire_put_frame(struct writer *out, uint8_t type, struct bytes body);
/* For a body that is written in parts: pass what the first returns to the second. */
size_t wire_begin_frame(struct writer *out, uint8_t type);
void wire_end_frame(struct writer *out, size_t body_start);

/* A string is any bytes behind a length of 16 bits. */
struct bytes wire_take_string(struct cursor *cursor);
void wire_put_string(struct writer *out, struct bytes string);

struct wire_id wire_take_id(struct cursor *cursor);

static inline struct bytes wire_id_bytes(const struct wire_id *id)
{
	return bytes_of(id->bytes, sizeof(id->bytes));
}

static inline bool wire_id_equal(const struct wire_id *a, const struct wire_id *b)
{
	return bytes_equal(wire_id_bytes(a), wire_id_bytes(b));
}

/* Sequences wrap, so of two, the earlier is the one that the other is under half a lap ahead of. */
static inline bool wire_is_before(uint32_t a, uint32_t b)
{
	return (int32_t)(a - b) < 0;
}

/* The largest message that a DATA packet of `datagram_bytes` holds. */
static inline size_t wire_message_max(size_t datagram_bytes)
{
	return datagram_bytes - WIRE_DATA_HEAD_BYTES - WIRE_FRAME_HEAD_BYTES;
}
