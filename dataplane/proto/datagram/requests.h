/* A peer's requests, turned into calls on the core. */
#pragma once

#include "proto/datagram/peer.h"

/* Returns how many bytes it consumed, which is less than all when the session is paused. */
size_t requests_take(struct peer *peer, struct bytes frames);
/* For a LOOSE packet, whose publishes get no answer and never wait. */
void requests_take_loose(struct peer *peer, struct bytes frames);

/* Frees the peer's destination. */
void requests_release(struct peer *peer);
