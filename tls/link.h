/* TLS as a layer between a socket and its stream. It does no I/O: an engine gives it what arrives,
 * and sends what it gathers, in place of the calls of core/stream.h that have the same names.
 *
 * OpenSSL is given whole records, one at a time, and its output is taken at once. So between calls
 * it holds no record buffer, both directions stand at a record's boundary, and every byte that
 * waits is in a block that counts against limits.memory.
 *
 * Threading: a link and its `struct tls_worker` belong to one worker.
 * Ownership: the engine provides the link's memory, and destroys it just before its stream.
 */
#pragma once

#include <openssl/types.h>

#include "core/stream.h"
#include "tls/kernel.h"

/* How much of a file to read for one tls_link_seal(); its records then fit a block of 64K. */
#define TLS_FILE_CHUNK_BYTES (63 * KIB)

struct tls_worker;

enum tls_phase {
	TLS_HANDSHAKING,
	TLS_ESTABLISHED,
	TLS_ENDED, /* after our close_notify, or a failure: nothing more is sealed */
};

struct tls_link {
	struct stream *stream;
	struct tls_worker *worker;
	SSL *ssl; /* NULL until the handshake's first turn, and once it has ended */
	enum tls_phase phase;
	struct list in_queue; /* while it waits for a turn to handshake */

	/* A block is NULL when it would be empty. */
	struct block *held; /* a part of a record; while handshaking, all that waits for a turn */
	struct block *sending; /* the kernel may be reading it, from `sent` on */
	struct block *sealed; /* what comes after that */
	uint32_t sent;
	uint32_t window; /* the most to seal for one send */

	uint32_t records_under_key; /* sealed since the last KeyUpdate of ours */
	uint32_t control_second, control_records; /* how many came in that second */
	struct tls_offload offload;
};

/* NULL when out of memory. */
struct tls_worker *tls_worker_new(struct shard *shard);
/* Once its links are destroyed. Harmless on NULL. */
void tls_worker_free(struct tls_worker *worker);
/* Advances as many handshakes as one turn may. Call it once the turn's sends have been submitted,
 * so that they never wait for it. While any handshake waits, the shard has work. */
void tls_worker_shake_hands(struct tls_worker *worker);

/* For a stream that has just been opened on a secure listener. */
void tls_link_init(struct tls_link *link, struct tls_worker *worker, struct stream *stream);
void tls_link_destroy(struct tls_link *link);

/* `bytes` is what follows any preamble, and is borrowed for the call. */
void tls_link_received(struct tls_link *link, struct bytes bytes);
/* Whether input that came before the peer's end or reset still waits for a turn. The stream is then
 * paused, and the engine reports that end when it next reads it. */
bool tls_link_postpones_end(struct tls_link *link);
void tls_link_ended(struct tls_link *link);

/* Fills at most one vector, which stays valid until tls_link_sent(). */
unsigned tls_link_gather(struct tls_link *link, struct iovec *vector);
void tls_link_sent(struct tls_link *link, size_t count);
/* Takes bytes that the engine has read from stream_file(), in place of stream_sent(). */
void tls_link_seal(struct tls_link *link, struct bytes bytes);
/* For a stream that is no longer open: adds the close_notify, once all else has been sealed. */
void tls_link_follow_close(struct tls_link *link);
