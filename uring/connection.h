/* A stream on a socket: what both engines do with the results of their receives and sends.
 *
 * Threading: a connection belongs to one worker for life.
 * Ownership: it lives in its engine's pool, and owns its descriptor.
 */
#pragma once

#include <sys/socket.h>

#include "core/stream.h"

/* A send never waits, so the kernel never holds our blocks for a stalled peer. */
#define SEND_FLAGS (MSG_DONTWAIT | MSG_NOSIGNAL)
#define SEND_VECTORS_MAX 256
/* What one connection may bring in a turn. */
#define RECEIVE_BUDGET_BYTES (128 * KIB)
/* What one connection may send of a file at a time. */
#define FILE_CHUNK_BYTES (256 * KIB)
#define TURN_BITS 7

enum closing_step {
	CLOSING_NOT_BEGUN,
	CLOSING_SENDING,
	CLOSING_SHUT,
};

/* An idle member costs little more than this, which is why it is packed so tightly. */
struct connection {
	struct stream stream;
	int fd;
	uint32_t offered; /* the bytes of the send in flight; 0 if there is none */
	unsigned closing : 2; /* enum closing_step */
	bool is_secure : 1; /* it has a TLS link, which its engine keeps apart */
	bool blocked : 1; /* the last send was short: wait until the socket is writable */
	bool was_reset : 1; /* the kernel says so only once, and then feigns a clean end */
	bool awaits_readable : 1; /* the engine has asked the kernel for input */
	bool awaits_writable : 1;

	/* The rest is for io_uring alone. */
	bool multishot : 1; /* the pending receive is multishot, and not yet cancelled */
	bool awaits_hang_up : 1;
	bool throttled : 1; /* receive one buffer a turn */
	bool starved : 1; /* it is in the queue for a buffer, and cannot be released until fed */
	unsigned turn : TURN_BITS;
	uint16_t generation; /* counts the lives of this slot */
	union {
		uint32_t turn_bytes; /* received in `turn` */
		uint32_t next_starved; /* an index in the pool */
	};
};

static inline struct connection *connection_of(struct session *session)
{
	return container_of(session, struct connection, stream.session);
}

static inline void connection_mark_dirty(struct connection *connection)
{
	session_mark_dirty(&connection->stream.session);
}

/* Aborts it after an error on its socket. */
void connection_fail(struct connection *connection);

/* Whether its output passes through OpenSSL, so that its files must be read, not spliced. */
bool connection_seals(const struct connection *connection);
/* Hands receiving to kTLS if that is due. Returns false if the receive in flight must end first. */
bool connection_offload_input(struct connection *connection, bool is_receiving);

/* `result` is a count of bytes at `data`, 0 for the peer's end, or -errno. */
void connection_received(struct connection *connection, const void *data, ssize_t result);

/* Fills at most SEND_VECTORS_MAX vectors if a send can start now, and returns how many. */
unsigned connection_gather(struct connection *connection, struct iovec *vectors);
/* Ends the send that connection_gather() began, with a count of bytes or -errno. */
void connection_sent(struct connection *connection, ssize_t result);
/* The file of which `offered` bytes can be sent now, or NULL. */
struct file *connection_offer_file(struct connection *connection);
/* Ends that send, with a count of bytes, 0 if the file has ended early, or -errno. */
void connection_sent_file(struct connection *connection, ssize_t result);
/* The same for one that seals, whose engine reads the file into `data` instead. */
void connection_read_file(struct connection *connection, const void *data, ssize_t result);
void connection_unblock(struct connection *connection);

/* Takes the next step of a close, if one is due. Returns whether it is time to release it. */
bool connection_follow_close(struct connection *connection);
