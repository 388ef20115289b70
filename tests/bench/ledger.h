/* One sender's messages in flight: when each was due, and how many receivers still await it.
 *
 * Sequences start at 0. A message leaves the ledger, and frees its place in the window, once it
 * and all before it have reached every receiver or been given up as lost.
 */
#pragma once

#include <stdbool.h>

#include "base/macros.h"

struct ledger_entry {
	uint64_t due_ns, sent_ns;
	uint32_t awaited; /* by this many receivers */
};

struct ledger {
	struct ledger_entry *entries; /* a ring */
	uint64_t mask;
	uint64_t oldest, next;
};

/* Returns 0 or -ENOMEM. */
int ledger_init(struct ledger *ledger, uint64_t window);
void ledger_destroy(struct ledger *ledger);

static inline uint64_t ledger_in_flight(const struct ledger *ledger)
{
	return ledger->next - ledger->oldest;
}

/* For a sequence that is in flight. */
static inline struct ledger_entry *ledger_at(const struct ledger *ledger, uint64_t sequence)
{
	return &ledger->entries[sequence & ledger->mask];
}

/* Enters message `next`. The window must have room. */
static inline void ledger_add(struct ledger *ledger, struct ledger_entry entry)
{
	*ledger_at(ledger, ledger->next++) = entry;
}

/* One receiver no longer awaits this message. Returns false if none did. */
bool ledger_settle(struct ledger *ledger, uint64_t sequence);

/* Gives up on the messages sent before a time, and returns how many deliveries that loses. */
uint64_t ledger_expire(struct ledger *ledger, uint64_t before_ns);
