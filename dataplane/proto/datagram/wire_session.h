/* The packets that open and close a session.
 *
 * A writer puts a whole datagram. A parser takes the body of a packet that wire_parse() accepted,
 * returns false if it is malformed, and ignores what follows the fields that it knows.
 */
#pragma once

#include "proto/datagram/wire.h"

/* Both are padded to these sizes, so that no answer is larger. */
#define WIRE_HELLO_BYTES 64
#define WIRE_CONNECT_BYTES 256
/* All that a CONNECT with a token, and so with no name, holds beside it. */
#define WIRE_CONNECT_TOKEN_OVERHEAD 48

struct wire_connect {
	struct wire_id nonce; /* the one that was in HELLO */
	struct bytes name; /* empty: the server picks one */
	struct bytes token; /* empty: none */
	uint16_t datagram_bytes; /* the largest that the client's path carries; 0: the server's */
	uint8_t parity_group; /* a PARITY after at most this many DATA packets; 0: none */
};

/* What the server settled on. The datagram size and the parity group hold in both directions. */
struct wire_welcome {
	uint16_t datagram_bytes;
	uint8_t parity_group;
	uint32_t message_bytes; /* the largest that may be published */
	uint32_t timeout_ms; /* the silence that ends the session */
	struct bytes name;
};

enum wire_close_reason {
	WIRE_CLOSE_REQUESTED = 0,
	WIRE_CLOSE_IDLE = 1,
	WIRE_CLOSE_SLOW = 2,
	WIRE_CLOSE_MEMORY = 3,
	WIRE_CLOSE_PROTOCOL = 4,
	WIRE_CLOSE_SHUTDOWN = 5,
	WIRE_CLOSE_FULL = 6,
	WIRE_CLOSE_DENIED = 7,
	WIRE_CLOSE_BAD_OPTION = 8,
	WIRE_CLOSE_BAD_TOKEN = 9,
	WIRE_CLOSE_EXPIRED = 10,
	WIRE_CLOSE_BANNED = 11,
	WIRE_CLOSE_KICKED = 12,
	WIRE_CLOSE_GAP = 13,
};

/* The server sends this in answer to a CONNECT that it refuses, and to a client's CLOSE, too. */
struct wire_close {
	uint16_t reason; /* enum wire_close_reason, or one from a later server */
	bool try_again;
	struct bytes text; /* may be empty */
};

void wire_put_hello(struct writer *out, const struct wire_id *nonce);
void wire_put_connect(struct writer *out, const struct wire_id *id,
		      const struct wire_connect *connect);
void wire_put_welcome(struct writer *out, const struct wire_id *id,
		      const struct wire_welcome *welcome);
void wire_put_close(struct writer *out, const struct wire_id *id, bool from_server,
		    const struct wire_close *close);

bool wire_parse_cookie(struct bytes body, struct wire_id *id);
bool wire_parse_connect(struct bytes body, struct wire_connect *connect);
/* A datagram size or a parity group that is out of range is malformed. */
bool wire_parse_welcome(struct bytes body, struct wire_welcome *welcome);
bool wire_parse_close(struct bytes body, struct wire_close *close);
