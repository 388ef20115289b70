/* The keys that tokens are verified with. Each has one algorithm, which no token can change.
 *
 * Threading: once filled a keyring never changes, and every worker reads it.
 */
#pragma once

#include <jwt.h>

#include "base/bytes.h"

/* A token may be tried against each. */
#define KEYRING_KEYS_MAX 8
/* Holds the PEM of an RSA key of 8,192 bits. */
#define TOKEN_KEY_BYTES_MAX 2048

struct token_key {
	uint64_t id; /* from its bytes, so it is the same after a reload */
	jwt_alg_t algorithm;
	size_t signature_bytes;
	size_t len;
	uint8_t data[TOKEN_KEY_BYTES_MAX]; /* a secret, or a public key as PEM */
};

struct keyring {
	unsigned count;
	struct token_key keys[KEYRING_KEYS_MAX];
};

static inline bool keyring_has(const struct keyring *keyring, uint64_t id)
{
	for (unsigned i = 0; i < keyring->count; i++)
		if (keyring->keys[i].id == id)
			return true;
	return false;
}

static inline bool keyring_includes(const struct keyring *keyring, const struct keyring *part)
{
	for (unsigned i = 0; i < part->count; i++)
		if (!keyring_has(keyring, part->keys[i].id))
			return false;
	return true;
}
