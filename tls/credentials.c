#include "tls/credentials.h"

#include <errno.h>
#include <openssl/err.h>

#include "core/shard.h"
#include "tls/context.h"
#include "tls/pem.h"

/* RSA with 2048 bits, which is also OpenSSL's security level 2. */
#define SECURITY_BITS_MIN 112

static int load_chain(struct tls_credentials *credentials, const struct tls_options *options,
		      struct error *error)
{
	int status = pem_read_certificates(options->cert, &credentials->intermediates, error);

	if (status)
		return error_set(error, status, "tls.cert: %s", error->text);
	credentials->certificate = sk_X509_shift(credentials->intermediates);
	return 0;
}

static int load_key(struct tls_credentials *credentials, const struct tls_options *options,
		    struct error *error)
{
	int status = pem_read_key(options->key, &credentials->key, error);

	return status ? error_set(error, status, "tls.key: %s", error->text) : 0;
}

static int check_key(struct tls_credentials *credentials, const struct tls_options *options,
		     struct error *error)
{
	EVP_PKEY *key = credentials->key;

	if (!X509_check_private_key(credentials->certificate, key))
		return error_set(error, -EINVAL,
				 "tls.key: %.150s does not match the first certificate in %.150s; "
				 "name the key that it was issued for, and put the server's own "
				 "certificate first",
				 options->key, options->cert);
	if (EVP_PKEY_get_security_bits(key) < SECURITY_BITS_MIN)
		return error_set(
			error, -EINVAL,
			"tls.key: %.200s is too weak, as %s with %d bits; use P-256, or RSA "
			"with at least 2048",
			options->key, EVP_PKEY_get0_type_name(key), EVP_PKEY_get_bits(key));
	return 0;
}

static int load_client_authorities(struct tls_credentials *credentials,
				   const struct tls_options *options, struct error *error)
{
	int status;

	if (!*options->client_ca)
		return 0;
	status = pem_read_certificates(options->client_ca, &credentials->client_authorities, error);
	return status ? error_set(error, status, "tls.client_ca: %s", error->text) : 0;
}

/* A link keeps its service's names as its application data. Refusing a client that wants some other
 * protocol keeps a browser from being steered to echo, under the same certificate. */
static int choose_protocol(SSL *ssl, const uint8_t **chosen, uint8_t *chosen_len,
			   const uint8_t *offered, unsigned offered_len, UNUSED void *argument)
{
	const char *names = SSL_get_app_data(ssl);

	if (!names)
		return SSL_TLSEXT_ERR_NOACK;
	if (SSL_select_next_proto((uint8_t **)chosen, chosen_len, (const uint8_t *)names,
				  (unsigned)strlen(names), offered,
				  offered_len) != OPENSSL_NPN_NEGOTIATED)
		return SSL_TLSEXT_ERR_ALERT_FATAL;
	return SSL_TLSEXT_ERR_OK;
}

static int make_stream_context(struct tls_credentials *credentials,
			       const struct tls_options *options, struct error *error)
{
	int status = tls_context_new(credentials, TLS_server_method(), &credentials->stream_context,
				     error);

	if (status)
		return status;
	SSL_CTX_set_min_proto_version(credentials->stream_context,
				      options->min_version == TLS_VERSION_1_3 ? TLS1_3_VERSION
									      : TLS1_2_VERSION);
	SSL_CTX_set_alpn_select_cb(credentials->stream_context, choose_protocol, NULL);
	return tls_kernel_prepare(credentials, options->ktls, error);
}

/* Each may rely on those before it. */
static int (*const steps[])(struct tls_credentials *credentials, const struct tls_options *options,
			    struct error *error) = {
	load_chain, load_key, check_key, load_client_authorities, make_stream_context,
};

int tls_credentials_load(const struct tls_options *options, struct tls_credentials **loaded,
			 struct error *error)
{
	struct tls_credentials *credentials = calloc(1, sizeof(*credentials));
	int status = 0;

	if (!credentials)
		return error_set(error, -ENOMEM, "out of memory");
	credentials->references = 1;
	credentials->client_certs = options->client_certs;
	credentials->handshakes_per_turn = (unsigned)options->handshakes_per_turn;
	for (size_t i = 0; status == 0 && i < ARRAY_SIZE(steps); i++)
		status = steps[i](credentials, options, error);
	ERR_clear_error();
	if (status)
		tls_credentials_release(credentials);
	else
		*loaded = credentials;
	return status;
}

void tls_credentials_release(struct tls_credentials *credentials)
{
	if (!credentials || --credentials->references)
		return;
	SSL_CTX_free(credentials->stream_context);
	sk_X509_pop_free(credentials->client_authorities, X509_free);
	sk_X509_pop_free(credentials->intermediates, X509_free);
	X509_free(credentials->certificate);
	EVP_PKEY_free(credentials->key);
	free(credentials);
}

void tls_credentials_adopt(struct shard *shard, struct tls_credentials *credentials)
{
	if (credentials)
		credentials->references++;
	tls_credentials_release(shard->credentials);
	shard->credentials = credentials;
}
