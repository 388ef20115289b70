/* What the files behind tls/link.h share. */
#pragma once

#include <openssl/ssl.h>

#include "core/shard.h"
#include "tls/link.h"

#define RECORD_DATA_MAX ((size_t)SSL3_RT_MAX_PLAIN_LENGTH)
#define WINDOW_MIN (64 * KIB)

struct tls_worker {
	struct shard *shard;
	BIO_METHOD *wire_method;
	struct bytes unread; /* of the record that OpenSSL is being given */
	/* Links that wait for a turn. Each list has a budget, so that handshakes which have begun
	 * finish, and free their memory, however many more arrive. */
	struct list unbegun, begun;
	size_t opened_len;
	uint8_t opened[128 * KIB]; /* one read's data, on its way to the codec */
};

static inline struct session *link_session(const struct tls_link *link)
{
	return &link->stream->session;
}

#define link_count(link, name, amount) shard_count((link)->worker->shard, name, amount)

/* link.c */

/* Frees OpenSSL's state and any input. What is already sealed can still be sent. */
void link_end(struct tls_link *link);
/* Ends it, and closes the stream behind any alert that OpenSSL wrote. */
void link_fail(struct tls_link *link, enum close_reason reason);

/* wire.c: the bytes on their way to and from OpenSSL. */

BIO_METHOD *wire_method_new(void);
/* Has the link's SSL read the worker's `unread`, and write to the link's `sealed`. */
bool wire_attach(struct tls_link *link);
/* Makes room for `extra` more bytes in one of the link's blocks, which may move. */
bool wire_reserve(struct tls_link *link, struct block **block, size_t extra);
void wire_drop(struct tls_link *link, struct block **block);
/* The length of the record that `bytes` begins, or of a header while that is incomplete. 0 if they
 * cannot be TLS. */
size_t wire_record_len(struct bytes bytes);

/* handshake.c */

/* Keeps the bytes, and queues the link once it has a whole record. */
void handshake_receive(struct tls_link *link, struct bytes bytes);
/* It leaves the queue, and no longer pays for a handshake's memory. */
void handshake_leave(struct tls_link *link);
