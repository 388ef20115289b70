/* One end of a datagram session, played from a script against the real other end. It fills in the
 * session's id and the sequences, which a fuzzer could not guess. */
#pragma once

#include "proto/datagram/wire_frames.h"
#include "proto/datagram/wire_session.h"
#include "tests/fuzz/fuzz.h"

enum action {
	ACTION_DATA, /* the bytes are frames */
	ACTION_FRAME, /* a frame's type and its body, as one DATA packet */
	ACTION_LOOSE, /* frames */
	ACTION_PACKET, /* a header's first four bytes, and what follows the id */
	ACTION_RAW, /* a whole datagram */
	ACTION_ACK,
	ACTION_WAIT, /* a byte, in tenths of a second */
	ACTION_HANDSHAKE, /* the body of CONNECT or of WELCOME */
	ACTION_OWN, /* up to the target */
	ACTION_COUNT,
};

struct actor {
	bool is_server;
	struct wire_id id;
	uint32_t next_out, next_in, next_loose;

	void (*send)(struct bytes datagram);
	void (*wait)(uint64_t ns);
	void (*shake_hands)(struct bytes terms);
	void (*act)(struct cursor arguments);
};

/* Gives what the real end sent, which must be well formed. */
struct wire_packet actor_hear(struct actor *actor, struct bytes datagram);
void actor_send(struct actor *actor, enum wire_type type, struct bytes body);
void actor_play(struct actor *actor, struct bytes script);
