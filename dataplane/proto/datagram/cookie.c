/* A cookie is its worker (1 byte), the low bits of the second that it was made in (3), and a MAC
 * (12). The MAC is SipHash, which was designed for this: it is quick on short input, so a flood of
 * forged packets costs little, and OpenSSL computes it without allocating. */
#include "proto/datagram/cookie.h"

#include <errno.h>
#include <openssl/core_names.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <stdlib.h>

#include "core/shard.h"

#define SECOND_BITS 24
#define SECOND_MASK ((UINT32_C(1) << SECOND_BITS) - 1)
#define KEY_BYTES 16

/* Each has its own half of the hub's key. */
enum purpose {
	FOR_COOKIE,
	FOR_MOVE,
};

_Static_assert(sizeof((struct hub_secrets){ 0 }.cookie_key) == 2 * KEY_BYTES, "a key for each");

struct claim {
	enum purpose purpose;
	const struct flow *flow;
	const struct wire_id *id;
	uint32_t number; /* the worker, or the count of earlier moves */
	uint64_t time;
};

struct signature {
	uint8_t bytes[16];
};

int cookie_jar_open(struct cookie_jar *jar, const struct shard *shard, struct error *error)
{
	EVP_MAC *algorithm = EVP_MAC_fetch(NULL, OSSL_MAC_NAME_SIPHASH, NULL);

	jar->shard = shard;
	jar->mac = algorithm ? EVP_MAC_CTX_new(algorithm) : NULL;
	EVP_MAC_free(algorithm);
	if (!jar->mac)
		return error_set(error, -ENOTSUP,
				 "chat on datagrams: OpenSSL offers no SipHash for its cookies; "
				 "activate the default provider in openssl.cnf");
	return 0;
}

void cookie_jar_close(struct cookie_jar *jar)
{
	EVP_MAC_CTX_free(jar->mac);
}

static void put_claim(struct writer *out, const struct claim *claim)
{
	const struct endpoint *remote = &claim->flow->remote;

	writer_put(out, bytes_of(remote->ip.bytes, sizeof(remote->ip.bytes)));
	writer_be16(out, remote->port);
	writer_be32(out, claim->flow->scope);
	writer_u8(out, (uint8_t)claim->flow->listener->index);
	writer_put(out, wire_id_bytes(claim->id));
	writer_be32(out, claim->number);
	writer_be64(out, claim->time);
}

static struct signature sign(struct cookie_jar *jar, const struct claim *claim)
{
	const uint8_t *key =
		jar->shard->hub->secrets.cookie_key + (size_t)claim->purpose * KEY_BYTES;
	uint8_t text[64];
	struct writer out = writer_over(text, sizeof(text));
	struct signature signature;
	size_t len;

	put_claim(&out, claim);
	/* These fail only for a wrong size of key or signature, which no input can cause. */
	if (!EVP_MAC_init(jar->mac, key, KEY_BYTES, NULL) ||
	    !EVP_MAC_update(jar->mac, text, out.len) ||
	    !EVP_MAC_final(jar->mac, signature.bytes, &len, sizeof(signature.bytes)))
		abort();
	return signature;
}

static uint64_t this_second(const struct cookie_jar *jar)
{
	return jar->shard->now_ns / NS_PER_S;
}

static struct wire_id cookie_at(struct cookie_jar *jar, const struct flow *flow,
				const struct wire_id *nonce, uint64_t second)
{
	uint32_t worker = jar->shard->index;
	struct signature mac =
		sign(jar, &(struct claim){ FOR_COOKIE, flow, nonce, worker, second });
	struct wire_id cookie;
	struct writer out = writer_over(cookie.bytes, sizeof(cookie.bytes));

	writer_be32(&out, worker << SECOND_BITS | (second & SECOND_MASK));
	writer_put(&out, bytes_of(mac.bytes, out.capacity - out.len));
	return cookie;
}

struct wire_id cookie_make(struct cookie_jar *jar, const struct flow *flow,
			   const struct wire_id *nonce)
{
	return cookie_at(jar, flow, nonce, this_second(jar));
}

enum cookie_verdict cookie_check(struct cookie_jar *jar, const struct flow *flow,
				 const struct wire_id *nonce, const struct wire_id *cookie)
{
	struct cursor in = cursor_over(wire_id_bytes(cookie));
	uint64_t age_s = (this_second(jar) - cursor_be32(&in)) & SECOND_MASK;
	struct wire_id genuine = cookie_at(jar, flow, nonce, this_second(jar) - age_s);

	if (CRYPTO_memcmp(&genuine, cookie, sizeof(genuine)) != 0)
		return COOKIE_FORGED;
	return age_s < COOKIE_LIFETIME_S ? COOKIE_GOOD : COOKIE_EXPIRED;
}

/* A token has no room for a time, so it is signed for a period, and is good in the next too. */
static struct move_token token_of(struct cookie_jar *jar, const struct move *move,
				  unsigned periods_ago)
{
	uint64_t period = this_second(jar) / (COOKIE_LIFETIME_S / 2) - periods_ago;
	struct claim claim = { FOR_MOVE, move->to, move->id, move->earlier_moves, period };
	struct signature mac = sign(jar, &claim);
	struct move_token token;

	memcpy(token.bytes, mac.bytes, sizeof(token.bytes));
	return token;
}

struct move_token cookie_make_token(struct cookie_jar *jar, const struct move *move)
{
	return token_of(jar, move, 0);
}

bool cookie_check_token(struct cookie_jar *jar, const struct move *move, struct bytes token)
{
	if (token.len != WIRE_TOKEN_BYTES)
		return false;
	return CRYPTO_memcmp(token_of(jar, move, 0).bytes, token.data, token.len) == 0 ||
	       CRYPTO_memcmp(token_of(jar, move, 1).bytes, token.data, token.len) == 0;
}
