#include "tls/tickets.h"

#include <openssl/core_names.h>
#include <openssl/rand.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>

#include "base/clock.h"

/* A key seals tickets for one period, and opens them for that and the next. */
#define PERIOD_S (6L * 3600)
#define NAME_BYTES 16

/* What OpenSSL's callback returns. */
enum ticket_outcome {
	TICKET_UNUSABLE = 0,
	TICKET_GOOD = 1,
	TICKET_GOOD_BUT_RENEW = 2,
};

struct ticket_key {
	uint8_t name[NAME_BYTES], cipher_key[32], mac_key[32];
	uint64_t period; /* counted from 1; 0 while the slot is empty */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct ticket_key keys[2]; /* for even periods and for odd ones */

static void rotate(uint64_t period)
{
	struct ticket_key *current = &keys[period % 2];

	for (struct ticket_key *key = keys; key < keys + ARRAY_SIZE(keys); key++)
		if (key->period + 1 < period)
			OPENSSL_cleanse(key, sizeof(*key));
	if (!current->period &&
	    RAND_priv_bytes((uint8_t *)current, offsetof(struct ticket_key, period)) == 1)
		current->period = period;
}

/* With no name, the one that seals now. */
static bool copy_key(const uint8_t *name, struct ticket_key *copy)
{
	uint64_t period;

	pthread_mutex_lock(&lock);
	period = clock_now_ns() / (PERIOD_S * NS_PER_S) + 1;
	rotate(period);
	*copy = keys[period % 2];
	if (name && memcmp(name, copy->name, NAME_BYTES) != 0)
		*copy = keys[(period + 1) % 2];
	pthread_mutex_unlock(&lock);
	return copy->period && (!name || memcmp(name, copy->name, NAME_BYTES) == 0);
}

static bool apply_key(const struct ticket_key *key, const uint8_t *iv, EVP_CIPHER_CTX *cipher,
		      EVP_MAC_CTX *mac, int is_sealing)
{
	char digest[] = "SHA256";
	const OSSL_PARAM parameters[] = {
		OSSL_PARAM_utf8_string(OSSL_MAC_PARAM_DIGEST, digest, sizeof(digest) - 1),
		OSSL_PARAM_END,
	};

	return EVP_CipherInit_ex(cipher, EVP_aes_256_cbc(), NULL, key->cipher_key, iv,
				 is_sealing) &&
	       EVP_MAC_init(mac, key->mac_key, sizeof(key->mac_key), parameters);
}

/* A TLS 1.3 client uses a ticket once, so it gets another. But a chain of them would let a client
 * in for ever on a certificate that has expired. */
static bool earns_new_ticket(const SSL *ssl)
{
	return SSL_version(ssl) == TLS1_3_VERSION && SSL_get_verify_mode(ssl) == SSL_VERIFY_NONE;
}

static int prepare_ticket(SSL *ssl, uint8_t *name, uint8_t *iv, EVP_CIPHER_CTX *cipher,
			  EVP_MAC_CTX *mac, int is_sealing)
{
	struct ticket_key key;
	bool is_usable = copy_key(is_sealing ? NULL : name, &key);

	if (is_usable && is_sealing) {
		memcpy(name, key.name, NAME_BYTES);
		is_usable = RAND_bytes(iv, EVP_MAX_IV_LENGTH) == 1;
	}
	is_usable = is_usable && apply_key(&key, iv, cipher, mac, is_sealing);
	OPENSSL_cleanse(&key, sizeof(key));
	if (!is_usable)
		return TICKET_UNUSABLE;
	return !is_sealing && earns_new_ticket(ssl) ? TICKET_GOOD_BUT_RENEW : TICKET_GOOD;
}

void tls_tickets_enable(SSL_CTX *context)
{
	SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
	SSL_CTX_set_timeout(context, PERIOD_S);
	SSL_CTX_set_num_tickets(context, 1);
	SSL_CTX_set_tlsext_ticket_key_evp_cb(context, prepare_ticket);
}
