/* One sender's messages in flight: when each was sent, and who still awaits it.
 *
 * Sequences start at 0. A message leaves the ledger, and frees its place in the window, once it
 * and all before it have reached every receiver or been given up as lost.
 *
 * Where order is promised, a receiver is entered only at the first message that it awaits, so it
 * can pass any number of them in one step. Otherwise it is entered at each.
 */
#pragma once

#include <stdbool.h>

#include "base/macros.h"

struct ledger {
	uint64_t *sent_ns; /* a ring */
	uint32_t *waiting; /* a ring: how many receivers are entered at each message */
	uint64_t mask;
	uint64_t oldest, next;
	uint32_t receivers;
	bool is_ordered;
};

/* Returns 0 or -ENOMEM. Destroy it either way. */
int ledger_init(struct ledger *ledger, uint64_t window, uint32_t receivers, bool is_ordered);
void ledger_destroy(struct ledger *ledger);

static inline uint64_t ledger_in_flight(const struct ledger *ledger)
{
	return ledger->next - ledger->oldest;
}

/* For a message that is in flight, or has left since the last ledger_add(). */
static inline uint64_t ledger_sent_ns(const struct ledger *ledger, uint64_t sequence)
{
	return ledger->sent_ns[sequence & ledger->mask];
}

/* Enters `count` messages, from `next`. The window must have room. */
void ledger_add(struct ledger *ledger, uint64_t count, uint64_t now_ns);

/* With order: a receiver that awaited `from`, which is in flight, now awaits `to`. */
void ledger_advance(struct ledger *ledger, uint64_t from, uint64_t to);
/* Without order: one receiver no longer awaits this message. Returns false if none did. */
bool ledger_settle(struct ledger *ledger, uint64_t sequence);
/* The same with one receiver, for up to `count` messages from `oldest`. Stops at one that is not
 * awaited, and returns how many it settled. */
uint64_t ledger_settle_oldest(struct ledger *ledger, uint64_t count);

/* Gives up on the messages sent before a time, and returns how many deliveries that loses. */
uint64_t ledger_expire(struct ledger *ledger, uint64_t before_ns);
