/* Which worker has the association of a flow, wherever its datagrams land.
 *
 * Flows are hashed to slots. A slot belongs to the worker that first claims it, for as long as that
 * worker has an association in it. So an association lives where its handshake landed, unless a
 * collision sends it to its neighbour's worker.
 *
 * Threading: any worker, with no lock. Only its owner changes a slot that is taken.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* At 100,000 associations, under a tenth collide. The pages are touched on use. */
#define DTLS_OWNER_SLOTS (1U << 20)

/* Zeroed, every slot is free. */
struct dtls_owners {
	_Atomic uint32_t slots[DTLS_OWNER_SLOTS];
};

/* The slot's owner, or `asker` if it is free. */
unsigned dtls_owners_find(const struct dtls_owners *owners, uint64_t hash, unsigned asker);
/* Returns false if another worker has the slot. */
bool dtls_owners_claim(struct dtls_owners *owners, uint64_t hash, unsigned worker);
/* Once for each claim that succeeded. */
void dtls_owners_release(struct dtls_owners *owners, uint64_t hash);
