#include "tests/bench/secure.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/err.h>
#include <poll.h>
#include <stdio.h>

#include "base/clock.h"

/* So that one system call brings several records. */
#define READ_AHEAD_BYTES (64 * KIB)

/* The authority is HOST:PORT, with brackets round an IPv6 address. */
static bool expect_host(SSL_CTX *context, struct bytes authority)
{
	X509_VERIFY_PARAM *rules = SSL_CTX_get0_param(context);
	const char *start = (const char *)authority.data;
	const char *end = memrchr(start, ':', authority.len);
	int brackets = *start == '[';
	char host[NI_MAXHOST];

	snprintf(host, sizeof(host), "%.*s", (int)(end - start) - 2 * brackets, start + brackets);
	return X509_VERIFY_PARAM_set1_ip_asc(rules, host) ||
	       X509_VERIFY_PARAM_set1_host(rules, host, 0);
}

int secure_prepare(struct plan *plan, struct error *error)
{
	plan->tls = SSL_CTX_new(TLS_client_method());
	if (!plan->tls || !expect_host(plan->tls, plan->authority))
		return error_set(error, -ENOMEM, "OpenSSL cannot start");
	if (!plan->ca_file)
		SSL_CTX_set_default_verify_paths(plan->tls);
	else if (!SSL_CTX_load_verify_file(plan->tls, plan->ca_file))
		return error_set(error, -EINVAL,
				 "--ca: cannot read a certificate from %.200s; name a PEM file",
				 plan->ca_file);
	SSL_CTX_set_verify(plan->tls, plan->is_insecure ? SSL_VERIFY_NONE : SSL_VERIFY_PEER, NULL);
	SSL_CTX_set_options(plan->tls,
			    SSL_OP_IGNORE_UNEXPECTED_EOF); /* losses are counted anyway */
	SSL_CTX_set_read_ahead(plan->tls, 1);
	SSL_CTX_set_default_read_buffer_len(plan->tls, READ_AHEAD_BYTES);
	return 0;
}

static bool shake_hands(SSL *ssl, uint64_t timeout_ns)
{
	const struct timespec timeout = clock_timespec(timeout_ns);
	struct pollfd awaited = { .fd = SSL_get_fd(ssl) };
	int result;

	ERR_clear_error();
	while ((result = SSL_connect(ssl)) != 1) {
		int cause = SSL_get_error(ssl, result);

		awaited.events = cause == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT;
		if ((cause != SSL_ERROR_WANT_READ && cause != SSL_ERROR_WANT_WRITE) ||
		    ppoll(&awaited, 1, &timeout, NULL) <= 0)
			return false;
	}
	return true;
}

SSL *secure_connect(const struct plan *plan, int fd, struct error *error)
{
	SSL *ssl = SSL_new(plan->tls);
	const char *reason;

	fcntl(fd, F_SETFL, O_NONBLOCK);
	if (ssl && SSL_set_fd(ssl, fd) && shake_hands(ssl, plan->timeout_ns))
		return ssl;
	reason = ERR_reason_error_string(ERR_peek_error());
	if (ERR_GET_REASON(ERR_peek_error()) == SSL_R_CERTIFICATE_VERIFY_FAILED)
		error_format(error, "its certificate is refused: %s; use --ca, or --insecure",
			     X509_verify_cert_error_string(SSL_get_verify_result(ssl)));
	else
		error_format(error, "no TLS handshake: %s; is it a tls:// listener?",
			     reason ? reason : "no answer");
	SSL_free(ssl);
	return NULL;
}

static ssize_t failure_of(const SSL *ssl)
{
	int cause = SSL_get_error(ssl, 0);

	if (cause == SSL_ERROR_WANT_READ || cause == SSL_ERROR_WANT_WRITE)
		errno = EAGAIN;
	else if (cause != SSL_ERROR_SYSCALL)
		errno = EPROTO;
	return -1;
}

ssize_t secure_send(SSL *ssl, struct bytes bytes)
{
	size_t len;

	return SSL_write_ex(ssl, bytes.data, bytes.len, &len) ? (ssize_t)len : failure_of(ssl);
}

ssize_t secure_receive(SSL *ssl, uint8_t *buffer, size_t room)
{
	size_t len;

	if (SSL_read_ex(ssl, buffer, room, &len))
		return (ssize_t)len;
	return SSL_get_error(ssl, 0) == SSL_ERROR_ZERO_RETURN ? 0 : failure_of(ssl);
}
