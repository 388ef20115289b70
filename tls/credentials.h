/* What a server proves itself with, and whom it asks for proof: the [tls] section, loaded.
 *
 * Threading: control loads them, off the workers. They never change afterwards, so any thread may
 * read them and make connections from their contexts.
 * Ownership: they are counted by reference. A connection keeps only its context, which OpenSSL
 * counts, so no callback may lead back to the credentials.
 */
#pragma once

#include <openssl/ssl.h>
#include <stdatomic.h>

#include "base/error.h"
#include "tls/kernel.h"

struct shard;

enum tls_client_certs {
	TLS_CLIENT_CERTS_AUTO, /* required if there is a CA to check them by */
	TLS_CLIENT_CERTS_REQUIRED,
	TLS_CLIENT_CERTS_OPTIONAL,
};

enum tls_version {
	TLS_VERSION_1_2,
	TLS_VERSION_1_3,
};

/* A path is empty for none. */
struct tls_options {
	const char *cert, *key, *client_ca;
	enum tls_client_certs client_certs;
	enum tls_version min_version;
	enum tls_kernel_use ktls;
	uint64_t handshakes_per_turn;
};

struct tls_credentials {
	_Atomic unsigned references;
	X509 *certificate;
	STACK_OF(X509) *intermediates;
	EVP_PKEY *key;
	STACK_OF(X509) *client_authorities; /* NULL if clients are asked for no certificate */
	enum tls_client_certs client_certs;
	unsigned handshakes_per_turn;
	SSL_CTX *stream_context;
	bool wants_kernel;
	unsigned kernel_ciphers; /* from kernel_keys_probe(); 0 if it is not wanted */
};

/* Gives one reference. An error begins with the key that is at fault. */
int tls_credentials_load(const struct tls_options *options, struct tls_credentials **loaded,
			 struct error *error);
/* Harmless on NULL. */
void tls_credentials_release(struct tls_credentials *credentials);

/* Makes them `shard->credentials`, with a reference, and releases those before. Either may be
 * NULL. Call it on the shard's worker between two turns, or while no worker runs. */
void tls_credentials_adopt(struct shard *shard, struct tls_credentials *credentials);
