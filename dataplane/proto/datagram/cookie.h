/* Proof that a client receives what is sent to its address, with no state kept for it: the cookie
 * that becomes a session's id, and the token that lets a session move.
 *
 * Threading: a jar belongs to one worker, and recognises only the cookies that it made.
 */
#pragma once

#include <openssl/types.h>

#include "core/datagram.h"
#include "proto/datagram/wire.h"

#define COOKIE_LIFETIME_S 10

struct cookie_jar {
	const struct shard *shard; /* for the key, the worker's index and the time */
	EVP_MAC_CTX *mac;
};

enum cookie_verdict {
	COOKIE_GOOD,
	COOKIE_FORGED,
	COOKIE_EXPIRED,
};

/* A session's wish to move. A token is good for this one move, and for a short time. */
struct move {
	const struct wire_id *id;
	const struct flow *to;
	uint32_t earlier_moves;
};

struct move_token {
	uint8_t bytes[WIRE_TOKEN_BYTES];
};

int cookie_jar_open(struct cookie_jar *jar, const struct shard *shard, struct error *error);
/* Harmless on a zeroed jar. */
void cookie_jar_close(struct cookie_jar *jar);

struct wire_id cookie_make(struct cookie_jar *jar, const struct flow *flow,
			   const struct wire_id *nonce);
enum cookie_verdict cookie_check(struct cookie_jar *jar, const struct flow *flow,
				 const struct wire_id *nonce, const struct wire_id *cookie);

struct move_token cookie_make_token(struct cookie_jar *jar, const struct move *move);
bool cookie_check_token(struct cookie_jar *jar, const struct move *move, struct bytes token);

/* The worker that made it, if it is genuine. It may be any number if not. */
static inline unsigned cookie_worker(const struct wire_id *cookie)
{
	return cookie->bytes[0];
}
