/* How an address proves itself: to open a session, and to move one. */
#pragma once

#include "proto/datagram/peer.h"
#include "proto/datagram/reply.h"

void handshake_hello(struct datagram_server *server, const struct asker *asker);
/* For an id that no peer has. */
void handshake_connect(struct datagram_server *server, const struct asker *asker,
		       struct bytes body);
void handshake_welcome(const struct peer *peer, const struct asker *asker);

/* For a packet that names a live peer, but comes from another address. */
void handshake_challenge(struct peer *peer, const struct asker *asker);
void handshake_move(struct peer *peer, const struct asker *asker, struct bytes proof);
