/* One end of a DTLS connection, with no socket: datagrams are handed in, and come out through a
 * function. The server and libyodel share it.
 *
 * Threading: a pipe belongs to one thread.
 */
#pragma once

#include <openssl/ssl.h>

#include "base/bytes.h"

/* The most that a record adds, with any cipher that is offered: a header, a nonce and a tag. */
#define DTLS_OVERHEAD_BYTES \
	(DTLS1_RT_HEADER_LENGTH + EVP_GCM_TLS_EXPLICIT_IV_LEN + EVP_GCM_TLS_TAG_LEN)
#define DTLS_PAYLOAD_MAX SSL3_RT_MAX_PLAIN_LENGTH

enum dtls_step {
	DTLS_DONE,
	DTLS_WAITING, /* for another datagram */
	DTLS_ENDED, /* by the other end's close_notify */
	DTLS_FAILED, /* OpenSSL's error queue has the cause */
};

/* The owner embeds the pipe, and finds itself with container_of(). */
struct dtls_pipe {
	SSL *ssl; /* NULL while it is closed */
	struct bytes input; /* a borrowed datagram, which the next handshake or read empties */
	/* Sends a borrowed datagram, or loses it. */
	void (*send)(struct dtls_pipe *pipe, struct bytes datagram);
};

/* Gives a context what both ends need: DTLS 1.2, and ciphers of a known overhead. */
bool dtls_pipe_prepare(SSL_CTX *context);

/* A handshake's datagrams are at most `datagram_bytes`. Returns false when out of memory. */
bool dtls_pipe_open(struct dtls_pipe *pipe, SSL_CTX *context, size_t datagram_bytes);
/* Sends nothing. Harmless on a closed pipe. */
void dtls_pipe_close(struct dtls_pipe *pipe);
/* Gives the connection to `to`, which is closed, and leaves `from` closed. */
void dtls_pipe_move(struct dtls_pipe *to, struct dtls_pipe *from);

/* Goes as far as the input allows, and repeats the last flight if that is due. */
enum dtls_step dtls_pipe_shake_hands(struct dtls_pipe *pipe);
/* How long until it is due, or NEVER. */
uint64_t dtls_pipe_repeat_in_ns(const struct dtls_pipe *pipe);

/* Opens the input's next record. What is forged, damaged or repeated is skipped. */
enum dtls_step dtls_pipe_read(struct dtls_pipe *pipe, uint8_t buffer[DTLS_PAYLOAD_MAX],
			      struct bytes *payload);
/* Sends one record in one datagram. Returns false if it is empty or too large. */
bool dtls_pipe_write(struct dtls_pipe *pipe, struct bytes head, struct bytes body);
/* Sends close_notify, if the handshake is done. */
void dtls_pipe_say_goodbye(struct dtls_pipe *pipe);
