/* Yodel's policy for a server, as an OpenSSL context: ciphers, client certificates and tickets. */
#pragma once

#include "tls/credentials.h"

/* For TLS or DTLS; the caller sets the least version, and frees the context, which does not need
 * the credentials to last. */
int tls_context_new(const struct tls_credentials *credentials, const SSL_METHOD *method,
		    SSL_CTX **made, struct error *error);
