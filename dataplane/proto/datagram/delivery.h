/* Cuts what a peer has to be sent into packets, as fast as its link allows. */
#pragma once

#include "proto/datagram/peer.h"

/* One turn of the link. Returns when the next is due if nothing else happens, or NEVER. */
uint64_t delivery_send(struct peer *peer);
