/* Turns a token into a pass, with libjwt.
 *
 * libjwt calls malloc, and parses a public key anew each time, so a worker remembers the tokens
 * that it verified last: a client that sends its token with every request pays for it once.
 *
 * Threading: a verifier is part of a shard.
 */
#pragma once

#include <openssl/sha.h>

#include "core/keyring.h"
#include "core/pass.h"

#define TOKEN_BYTES_MAX 8192

/* A turn's budget, in units of what a short HMAC token costs. Past the first, clients that have yet
 * to authenticate wait in line; past the second, which takes those that cannot wait, every
 * new token is refused. */
#define VERIFIER_TURN_COST 64
#define VERIFIER_TURN_COST_MAX 512

#define VERIFIER_REMEMBERED 256

struct verified_token {
	uint8_t digest[SHA256_DIGEST_LENGTH]; /* so that no token is kept */
	struct pass *pass; /* NULL if the place is empty */
};

struct verifier {
	const struct keyring *keyring; /* borrowed; NULL if the server takes no tokens */
	unsigned turn_cost;
	struct verified_token remembered[VERIFIER_REMEMBERED];
};

/* Checks the signature and the form of the claims, but not their times. The pass is borrowed until
 * the next call on the verifier. It counts no refusal. */
enum refusal verifier_check(struct shard *shard, struct bytes token, const struct pass **pass);
/* Lets go of the keys before, and forgets all that they verified. */
void verifier_adopt(struct shard *shard, const struct keyring *keyring);
