#include "tls/dtls_owners.h"

#include "core/settings.h"

/* A slot holds its claims times this, plus its worker. */
#define CLAIM ((uint32_t)WORKERS_MAX)

static unsigned owner_of(uint32_t slot, unsigned asker)
{
	return slot < CLAIM ? asker : slot % CLAIM;
}

unsigned dtls_owners_find(const struct dtls_owners *owners, uint64_t hash, unsigned asker)
{
	return owner_of(owners->slots[hash % DTLS_OWNER_SLOTS], asker);
}

bool dtls_owners_claim(struct dtls_owners *owners, uint64_t hash, unsigned worker)
{
	_Atomic uint32_t *slot = &owners->slots[hash % DTLS_OWNER_SLOTS];
	uint32_t seen = *slot;

	return owner_of(seen, worker) == worker &&
	       atomic_compare_exchange_strong(slot, &seen, seen - seen % CLAIM + CLAIM + worker);
}

void dtls_owners_release(struct dtls_owners *owners, uint64_t hash)
{
	owners->slots[hash % DTLS_OWNER_SLOTS] -= CLAIM;
}
