#include "core/verifier.h"

#include <ctype.h>
#include <openssl/err.h>
#include <stdlib.h>

#include "base/ascii.h"
#include "base/json_guard.h"
#include "core/shard.h"

/* Jansson reads the claims before any signature is checked, and OpenSSL 3.0 takes far longer to
 * parse a public key than to verify with it. */
#define BYTES_PER_COST 256
#define PUBLIC_KEY_COST 32

static bool is_base64url(struct bytes text)
{
	for (size_t i = 0; i < text.len; i++)
		if (!isalnum(text.data[i]) && text.data[i] != '-' && text.data[i] != '_')
			return false;
	return text.len > 0;
}

/* 0 for what is not a signed token. libjwt would skip characters that do not belong. */
static size_t signature_bytes_of(struct bytes token)
{
	struct bytes header = ascii_split(&token, '.');
	struct bytes claims = ascii_split(&token, '.');

	return is_base64url(header) && is_base64url(claims) && is_base64url(token)
		       ? token.len * 3 / 4
		       : 0;
}

struct decoding {
	const struct token_key *key;
	const char *token;
	jwt_t *jwt;
};

static void decode(void *context)
{
	struct decoding *self = context;
	jwt_t *jwt = NULL;

	if (jwt_decode(&jwt, self->token, self->key->data, (int)self->key->len) == 0)
		self->jwt = jwt;
}

/* NULL unless this key signed it. libjwt verifies by whatever algorithm the token names, even with
 * a public key for a secret, so its word counts only if that was the key's own. */
static jwt_t *decode_with(const struct token_key *key, const char *token)
{
	struct decoding decoding = { .key = key, .token = token };
	jwt_t *jwt;

	json_guard_parse(decode, &decoding);
	jwt = decoding.jwt;
	ERR_clear_error(); /* or this thread's next TLS call would take them for its own */
	if (!jwt)
		return NULL;
	if (jwt_get_alg(jwt) == key->algorithm)
		return jwt;
	jwt_free(jwt);
	return NULL;
}

struct claims {
	char *text;
	json_t *object;
};

static void parse_claims(void *context)
{
	struct claims *self = context;

	self->object = self->text ? json_loads(self->text, 0, NULL) : NULL;
}

/* Takes `jwt`. Its own getters cannot tell a missing claim from one of the wrong type. */
static enum refusal read_claims(struct heap *heap, jwt_t *jwt, struct pass **pass)
{
	struct claims parsed = { .text = jwt_get_grants_json(jwt, NULL) };
	json_auto_t *claims = NULL;

	json_guard_parse(parse_claims, &parsed);
	claims = parsed.object;
	free(parsed.text);
	jwt_free(jwt);
	return claims ? pass_from_claims(heap, claims, pass) : REFUSAL_NO_MEMORY;
}

static enum refusal try_keys(struct shard *shard, const char *token, size_t signature_bytes,
			     struct pass **pass)
{
	struct verifier *verifier = &shard->verifier;

	for (unsigned i = 0; i < verifier->keyring->count; i++) {
		const struct token_key *key = &verifier->keyring->keys[i];
		enum refusal refusal;
		jwt_t *jwt;

		if (key->signature_bytes != signature_bytes)
			continue;
		verifier->turn_cost += strlen(token) / BYTES_PER_COST +
				       (key->algorithm == JWT_ALG_HS256 ? 1 : PUBLIC_KEY_COST);
		shard_count(shard, token_verifications, 1);
		jwt = decode_with(key, token);
		if (!jwt)
			continue;
		refusal = read_claims(&shard->heap, jwt, pass);
		if (!refusal)
			(*pass)->key_id = key->id;
		return refusal;
	}
	return REFUSAL_TOKEN_SIGNATURE;
}

static enum refusal verify(struct shard *shard, struct bytes token, struct pass **pass)
{
	size_t signature_bytes = signature_bytes_of(token);
	char text[TOKEN_BYTES_MAX + 1];
	enum refusal refusal;

	if (!signature_bytes || !ascii_copy(text, sizeof(text), token))
		return REFUSAL_TOKEN_MALFORMED;
	json_guard_begin();
	refusal = shard->verifier.turn_cost < VERIFIER_TURN_COST_MAX
			  ? try_keys(shard, text, signature_bytes, pass)
			  : REFUSAL_BUSY;
	explicit_bzero(text, token.len);
	if (json_guard_end())
		return refusal;
	if (!refusal)
		heap_free(&shard->heap, *pass);
	return REFUSAL_NO_MEMORY;
}

enum refusal verifier_check(struct shard *shard, struct bytes token, const struct pass **pass)
{
	struct verified_token fresh, *place;

	if (!shard->verifier.keyring)
		return REFUSAL_NO_KEYS;
	if (token.len > TOKEN_BYTES_MAX)
		return REFUSAL_TOKEN_MALFORMED;
	if (!SHA256(token.data, token.len, fresh.digest))
		return REFUSAL_NO_MEMORY;
	place = &shard->verifier.remembered[fresh.digest[0] % VERIFIER_REMEMBERED];
	if (!place->pass || memcmp(place->digest, fresh.digest, sizeof(fresh.digest)) != 0) {
		enum refusal refusal = verify(shard, token, &fresh.pass);

		if (refusal)
			return refusal;
		heap_free(&shard->heap, place->pass);
		*place = fresh;
	}
	*pass = place->pass;
	return REFUSAL_NONE;
}

void verifier_adopt(struct shard *shard, const struct keyring *keyring)
{
	struct verifier *verifier = &shard->verifier;

	for (size_t i = 0; i < VERIFIER_REMEMBERED; i++) {
		heap_free(&shard->heap, verifier->remembered[i].pass);
		verifier->remembered[i].pass = NULL;
	}
	verifier->keyring = keyring;
}
