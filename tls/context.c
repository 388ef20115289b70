#include "tls/context.h"

#include <errno.h>
#include <openssl/err.h>
#include <stdbool.h>

#include "tls/tickets.h"

#define SECURITY_LEVEL 2

/* Forward secrecy and AEAD only. AES-128 is the fastest where the CPU has instructions for it, and
 * a client that has none says so by putting ChaCha20 first. */
#define TLS_1_2_CIPHERS "ECDHE+AES128+AESGCM:ECDHE+AESGCM:ECDHE+CHACHA20"
#define TLS_1_3_CIPHERS "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256"

static bool set_policy(SSL_CTX *context)
{
	SSL_CTX_set_security_level(context,
				   MAX(SSL_CTX_get_security_level(context), SECURITY_LEVEL));
	SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_COMPRESSION |
					     SSL_OP_CIPHER_SERVER_PREFERENCE |
					     SSL_OP_PRIORITIZE_CHACHA);
	SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
	return SSL_CTX_set_cipher_list(context, TLS_1_2_CIPHERS) &&
	       SSL_CTX_set_ciphersuites(context, TLS_1_3_CIPHERS);
}

static bool set_identity(SSL_CTX *context, const struct tls_credentials *credentials)
{
	return SSL_CTX_use_cert_and_key(context, credentials->certificate, credentials->key,
					credentials->intermediates, 1) == 1;
}

/* Any certificate in the file is trusted, whether or not it is a root. */
static bool ask_for_certificates(SSL_CTX *context, const struct tls_credentials *credentials)
{
	bool is_required = credentials->client_certs != TLS_CLIENT_CERTS_OPTIONAL;
	X509_STORE *store = SSL_CTX_get_cert_store(context);

	if (!credentials->client_authorities)
		return true;
	SSL_CTX_set_verify(context,
			   SSL_VERIFY_PEER | (is_required ? SSL_VERIFY_FAIL_IF_NO_PEER_CERT : 0),
			   NULL);
	for (int i = 0; i < sk_X509_num(credentials->client_authorities); i++) {
		X509 *authority = sk_X509_value(credentials->client_authorities, i);

		if (!X509_STORE_add_cert(store, authority) ||
		    !SSL_CTX_add_client_CA(context, authority))
			return false;
	}
	return X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN);
}

/* A resumed session shows no certificate, so a ticket holds only under the rules for clients that
 * it was issued under. */
static bool bind_tickets_to_rules(SSL_CTX *context, const struct tls_credentials *credentials)
{
	struct {
		uint8_t so_far[SHA256_DIGEST_LENGTH], next[SHA256_DIGEST_LENGTH];
	} digests = { .so_far = { (uint8_t)SSL_CTX_get_verify_mode(context) } };

	for (int i = 0; i < sk_X509_num(credentials->client_authorities); i++)
		if (!X509_digest(sk_X509_value(credentials->client_authorities, i), EVP_sha256(),
				 digests.next, NULL) ||
		    !EVP_Digest(&digests, sizeof(digests), digests.so_far, NULL, EVP_sha256(),
				NULL))
			return false;
	return SSL_CTX_set_session_id_context(context, digests.so_far, sizeof(digests.so_far));
}

int tls_context_new(const struct tls_credentials *credentials, const SSL_METHOD *method,
		    SSL_CTX **made, struct error *error)
{
	SSL_CTX *context;
	const char *reason;

	ERR_clear_error();
	context = SSL_CTX_new(method);
	if (context && set_policy(context) && set_identity(context, credentials) &&
	    ask_for_certificates(context, credentials) &&
	    bind_tickets_to_rules(context, credentials)) {
		tls_tickets_enable(context);
		*made = context;
		return 0;
	}
	reason = ERR_reason_error_string(ERR_peek_error());
	SSL_CTX_free(context);
	return error_set(error, -EINVAL,
			 "tls.cert: OpenSSL refuses it: %s; each certificate of the chain needs "
			 "SHA-256 or better, and P-256 or RSA with at least 2048 bits",
			 reason ? reason : "no reason given");
}
