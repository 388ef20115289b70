/* What the protocols on TCP and Unix sockets share: the socket, and the checks on what it brings.
 * Such a protocol is STREAM_PROTOCOL and a dialect. */
#pragma once

#include "tests/bench/dialect.h"

/* The most that a dialect may put around a payload, or send or receive apart from messages. */
#define STREAM_FRAMING_MAX (4 * KIB)

struct stream_connection {
	struct connection connection;
	int fd;
	SSL *ssl; /* or NULL */
	bool is_blocked;
	struct bytes unsent; /* on the tape */
	uint8_t *unparsed, *asides; /* made when first needed */
	size_t unparsed_len, asides_len;
};

static inline struct stream_connection *stream_of(struct connection *connection)
{
	return container_of(connection, struct stream_connection, connection);
}

/* Echo's: messages with nothing around them. */
extern const struct dialect bare_dialect;

#define STREAM_PROTOCOL \
	.connection_size = sizeof(struct stream_connection), .keeps_order = true, \
	.open = stream_open, .close = stream_close, .send = stream_send, .process = stream_process

void stream_open(struct connection *connection);
void stream_close(struct connection *connection);
uint64_t stream_send(struct connection *connection, uint64_t first, uint64_t count);
void stream_process(struct connection *connection);

/* For another way to do the I/O. The first returns false once it has failed the run, and the second
 * checks at most TAPE_RUN_BYTES. */
bool stream_connect(struct connection *connection);
void stream_take(struct connection *connection, struct bytes input);

/* What a dialect calls. */

/* Sends something that is not a message, between two messages. */
void stream_send_aside(struct connection *connection, struct bytes aside);
/* Ends the run, quoting the first line of what the server should not have said. */
void stream_reject(struct connection *connection, struct bytes said);
