/* The running XOR of a group of DATA packets. With the group's PARITY in it too, what is left is
 * the one packet that it lacks. */
#pragma once

#include "proto/datagram/wire.h"

struct parity {
	uint32_t first; /* the sequence that the group starts at */
	uint32_t places; /* a bit for each packet that is in the sum */
	uint16_t lengths; /* the XOR of theirs */
	uint16_t len; /* of the longest */
	uint8_t sum[]; /* its owner makes room for the longest body that it adds */
};

static inline void parity_start(struct parity *parity, uint32_t first)
{
	*parity = (struct parity){ .first = first };
}

static inline unsigned parity_count(const struct parity *parity)
{
	return (unsigned)__builtin_popcount(parity->places);
}

/* `place` is 1 to WIRE_GROUP_MAX. */
void parity_add(struct parity *parity, unsigned place, struct bytes body);

/* Uses the sum up. If it lacks exactly one packet of the group that `packet` closes, gives that
 * one's frames, which lie in the sum, and its sequence. Otherwise gives nothing. */
struct bytes parity_recover(struct parity *parity, const struct wire_packet *packet,
			    uint32_t *sequence);
