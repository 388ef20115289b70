/* A connection's keys, from OpenSSL's own derivations to the kernel. No copy is left behind. */
#pragma once

#include <openssl/ssl.h>

#include "tls/kernel.h"

/* Gives a bit for each cipher that the kernel has. With none, errno says why. */
unsigned kernel_keys_probe(void);
/* The bit of the connection's cipher. */
unsigned kernel_keys_cipher_bit(const SSL *ssl);

/* `direction` is TLS_TX, or for TLS 1.2 also TLS_RX. A socket that refuses works as before. */
bool kernel_keys_install(const SSL *ssl, const struct tls_offload *offload, int fd, int direction);
