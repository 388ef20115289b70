/* The client's side of memif's control channel, version 2.0, which hands a server our memory. */
#pragma once

#include "base/error.h"

/* One region, with one ring each way. */
struct memif_offer {
	int memory_fd;
	uint64_t memory_bytes;
	uint32_t to_server_at, from_server_at; /* where each ring begins */
	uint8_t slot_bits; /* a ring has 2 to this power of slots */
};

/* `name` is a path or an @name. Returns a socket, which is the connection for as long as it stays
 * open, or a negative errno. */
int memif_connect(const char *name, const struct memif_offer *offer, uint64_t timeout_ns,
		  struct error *error);
