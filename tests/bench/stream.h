/* What the protocols on TCP and Unix sockets share: a connection, and buffering both ways. */
#pragma once

#include "tests/bench/protocol.h"

struct stream_connection {
	struct connection connection;
	int fd;
	uint8_t *unparsed, *unsent; /* made when first needed */
	size_t unparsed_len, unsent_len, unsent_at;
};

/* Returns how much of `input` it consumed. The rest is offered again, with what follows it. */
typedef size_t stream_parser(struct connection *connection, struct bytes input);

static inline struct stream_connection *stream_of(struct connection *connection)
{
	return container_of(connection, struct stream_connection, connection);
}

/* Returns false if it has failed the connection. */
bool stream_connect(struct connection *connection);
void stream_close(struct connection *connection);

/* Sends `bytes`, or keeps what the socket will not take. Nothing earlier may be waiting. */
void stream_write(struct connection *connection, struct bytes bytes);
/* A protocol's send(), for messages that each end with `terminator`. */
uint64_t stream_send(struct connection *connection, uint64_t first, uint64_t count,
		     struct bytes terminator);
/* A protocol's process(). */
void stream_process(struct connection *connection, stream_parser *parse);
