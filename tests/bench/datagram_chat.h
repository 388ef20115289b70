/* What datagram chat does alike on a socket and in raw frames. */
#pragma once

#include "client/yodel.h"
#include "tests/bench/protocol.h"

/* With a handler that tells the run what becomes of the connection. */
struct yodel_options datagram_chat_options(struct connection *connection);

/* Makes each message and passes it to `publish_one`, which returns 0 or a negative errno. */
void datagram_chat_publish(struct connection *connection, uint64_t first, uint64_t count,
			   int (*publish_one)(struct connection *connection, struct bytes message,
					      uint64_t sequence));
