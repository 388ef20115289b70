#include "client/tunnel.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <stdio.h>

#include "proto/datagram/wire.h"

#define DATAGRAM_MIN (WIRE_DATAGRAM_MIN + DTLS_OVERHEAD_BYTES)

/* The first in the queue is the cause, and the rest only say who passed it on. */
static const char *openssl_reason(void)
{
	unsigned long code = ERR_peek_error();
	const char *reason = ERR_SYSTEM_ERROR(code) ? strerror(ERR_GET_REASON(code))
						    : ERR_reason_error_string(code);

	return reason ? reason : "the server ended it";
}

static bool is_insecure(const struct yodel_options *options)
{
	return options->flags & YODEL_OPEN_INSECURE;
}

static int check_options(const struct url *url, const struct yodel_options *options,
			 struct error *error)
{
	if (url->scheme != URL_DTLS &&
	    (options->ca_file || options->server_name || options->cert_file || options->key_file))
		return error_set(error, -EINVAL,
				 "nothing is encrypted or verified at this URL; use dtls://, or "
				 "name no certificate");
	if (is_insecure(options) && options->ca_file)
		return error_set(error, -EINVAL,
				 "a CA file has no use with verification off; choose one");
	if (options->key_file && !options->cert_file)
		return error_set(error, -EINVAL, "a key needs its certificate");
	if (options->server_name &&
	    (!options->server_name[0] || strlen(options->server_name) > TLSEXT_MAXLEN_host_name))
		return error_set(error, -EINVAL, "a server's name is 1 to %d bytes",
				 TLSEXT_MAXLEN_host_name);
	if (url->scheme == URL_DTLS && options->datagram_bytes &&
	    options->datagram_bytes < DATAGRAM_MIN)
		return error_set(error, -EINVAL, "with DTLS, a datagram is at least %d bytes",
				 DATAGRAM_MIN);
	return 0;
}

static bool is_address(const char *name)
{
	struct ip ip;

	return ip_parse(name, &ip) == 0;
}

static int load_trust(struct tunnel *tunnel, const char *ca_file, struct error *error)
{
	X509_VERIFY_PARAM *terms = SSL_CTX_get0_param(tunnel->context);
	const char *name = tunnel->server_name;

	SSL_CTX_set_verify(tunnel->context, SSL_VERIFY_PEER, NULL);
	X509_VERIFY_PARAM_set_hostflags(terms, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
	if (!(is_address(name) ? X509_VERIFY_PARAM_set1_ip_asc(terms, name)
			       : X509_VERIFY_PARAM_set1_host(terms, name, 0)))
		return error_set(error, -EINVAL, "cannot verify the name %.200s", name);
	if (!(ca_file ? SSL_CTX_load_verify_file(tunnel->context, ca_file)
		      : SSL_CTX_set_default_verify_paths(tunnel->context)))
		return error_set(error, -EINVAL, "cannot read authorities from %.200s: %s",
				 ca_file ? ca_file : "the system's store", openssl_reason());
	return 0;
}

static int load_identity(SSL_CTX *context, const struct yodel_options *options, struct error *error)
{
	const char *key_file = options->key_file ? options->key_file : options->cert_file;

	/* Otherwise OpenSSL would ask the terminal. */
	SSL_CTX_set_default_passwd_cb_userdata(context, (void *)"");
	if (!SSL_CTX_use_certificate_chain_file(context, options->cert_file))
		return error_set(error, -EINVAL, "cannot read a certificate from %.200s: %s",
				 options->cert_file, openssl_reason());
	if (!SSL_CTX_use_PrivateKey_file(context, key_file, SSL_FILETYPE_PEM) ||
	    !SSL_CTX_check_private_key(context))
		return error_set(error, -EINVAL,
				 "%.200s does not hold the certificate's key, in PEM and with no "
				 "passphrase: %s",
				 key_file, openssl_reason());
	return 0;
}

static int make_context(struct tunnel *tunnel, const struct yodel_options *options,
			struct error *error)
{
	int failure;

	ERR_clear_error();
	tunnel->context = SSL_CTX_new(DTLS_client_method());
	if (!tunnel->context || !dtls_pipe_prepare(tunnel->context))
		return error_set(error, -ENOMEM, "cannot set up DTLS: %s", openssl_reason());
	failure = is_insecure(options) ? 0 : load_trust(tunnel, options->ca_file, error);
	if (failure || !options->cert_file)
		return failure;
	return load_identity(tunnel->context, options, error);
}

int tunnel_init(struct tunnel *tunnel, const struct url *url, const struct yodel_options *options,
		struct error *error)
{
	int failure = check_options(url, options, error);

	if (failure || url->scheme != URL_DTLS)
		return failure;
	snprintf(tunnel->server_name, sizeof(tunnel->server_name), "%s",
		 options->server_name ? options->server_name : url->host);
	tunnel->datagram_bytes =
		options->datagram_bytes ? options->datagram_bytes : WIRE_DATAGRAM_DEFAULT;
	failure = make_context(tunnel, options, error);
	if (failure)
		SSL_CTX_free(tunnel->context);
	ERR_clear_error();
	return failure;
}

void tunnel_end(struct tunnel *tunnel)
{
	dtls_pipe_say_goodbye(&tunnel->pipe);
	dtls_pipe_close(&tunnel->pipe);
}

void tunnel_destroy(struct tunnel *tunnel)
{
	tunnel_end(tunnel);
	SSL_CTX_free(tunnel->context);
}

enum dtls_step tunnel_begin(struct tunnel *tunnel)
{
	struct dtls_pipe *pipe = &tunnel->pipe;

	if (!dtls_pipe_open(pipe, tunnel->context, tunnel->datagram_bytes))
		return DTLS_FAILED;
	SSL_set_connect_state(pipe->ssl);
	if (!is_address(tunnel->server_name))
		SSL_set_tlsext_host_name(pipe->ssl, tunnel->server_name);
	return dtls_pipe_shake_hands(pipe);
}

bool tunnel_is_established(const struct tunnel *tunnel)
{
	return tunnel->pipe.ssl && SSL_is_init_finished(tunnel->pipe.ssl);
}

static long verdict_on_server(const SSL *ssl)
{
	return ssl && SSL_get_verify_mode(ssl) ? SSL_get_verify_result(ssl) : X509_V_OK;
}

static bool server_refused_us(void)
{
	switch (ERR_GET_REASON(ERR_peek_error()) - SSL_AD_REASON_OFFSET) {
	case SSL_AD_HANDSHAKE_FAILURE: /* all that DTLS 1.2 says of a missing certificate */
	case SSL_AD_BAD_CERTIFICATE:
	case SSL_AD_UNSUPPORTED_CERTIFICATE:
	case SSL_AD_CERTIFICATE_REVOKED:
	case SSL_AD_CERTIFICATE_EXPIRED:
	case SSL_AD_CERTIFICATE_UNKNOWN:
	case SSL_AD_UNKNOWN_CA:
		return true;
	default:
		return false;
	}
}

bool tunnel_explain(const struct tunnel *tunnel, struct error *error)
{
	long verdict = verdict_on_server(tunnel->pipe.ssl);
	bool is_refused = server_refused_us();

	if (verdict == X509_V_ERR_HOSTNAME_MISMATCH || verdict == X509_V_ERR_IP_ADDRESS_MISMATCH)
		error_format(error,
			     "the server's certificate is not for %.100s; give a server name that "
			     "it is for",
			     tunnel->server_name);
	else if (verdict != X509_V_OK)
		error_format(error,
			     "the server's certificate is not trusted: %s; check the CA file, and "
			     "the certificate",
			     X509_verify_cert_error_string(verdict));
	else if (is_refused)
		error_format(error,
			     "the server refused the handshake: %s; it may need a client "
			     "certificate from its tls.client_ca",
			     openssl_reason());
	else
		error_format(error, "DTLS failed: %s", openssl_reason());
	ERR_clear_error();
	return verdict != X509_V_OK || is_refused;
}
