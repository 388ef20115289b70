/* TLS under a stream, for tls:// URLs. The caller owns each context and SSL that these make. */
#pragma once

#include <openssl/ssl.h>

#include "tests/bench/plan.h"

/* Makes `plan->tls`, which trusts whom the plan says. */
int secure_prepare(struct plan *plan, struct error *error);
/* Waits for the handshake, and leaves `fd` non-blocking. NULL on failure. */
SSL *secure_connect(const struct plan *plan, int fd, struct error *error);

/* As send() and recv() on a socket that does not block. After EAGAIN, send the same bytes again. */
ssize_t secure_send(SSL *ssl, struct bytes bytes);
ssize_t secure_receive(SSL *ssl, uint8_t *buffer, size_t room);
