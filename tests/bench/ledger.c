#include "tests/bench/ledger.h"

#include <errno.h>
#include <stdlib.h>

static uint32_t *waiting_at(const struct ledger *ledger, uint64_t sequence)
{
	return &ledger->waiting[sequence & ledger->mask];
}

int ledger_init(struct ledger *ledger, uint64_t window, uint32_t receivers, bool is_ordered)
{
	uint64_t capacity = 1;

	/* One more than the window, for the receivers that await a message yet to be sent. */
	while (capacity <= window)
		capacity *= 2;
	*ledger = (struct ledger){
		.sent_ns = calloc(capacity, sizeof(*ledger->sent_ns)),
		.waiting = calloc(capacity, sizeof(*ledger->waiting)),
		.mask = capacity - 1,
		.receivers = receivers,
		.is_ordered = is_ordered,
	};
	if (!ledger->sent_ns || !ledger->waiting)
		return -ENOMEM;
	*waiting_at(ledger, 0) = receivers;
	return 0;
}

void ledger_destroy(struct ledger *ledger)
{
	free(ledger->sent_ns);
	free(ledger->waiting);
}

void ledger_add(struct ledger *ledger, uint64_t count, uint64_t now_ns)
{
	uint64_t first = ledger->next, end = first + count, mask = ledger->mask;

	for (uint64_t sequence = first; sequence < end; sequence++)
		ledger->sent_ns[sequence & mask] = now_ns;
	for (uint64_t sequence = first; !ledger->is_ordered && sequence < end; sequence++)
		*waiting_at(ledger, sequence) = ledger->receivers;
	ledger->next = end;
}

static void drop_settled(struct ledger *ledger)
{
	while (ledger_in_flight(ledger) && !*waiting_at(ledger, ledger->oldest))
		ledger->oldest++;
}

void ledger_advance(struct ledger *ledger, uint64_t from, uint64_t to)
{
	--*waiting_at(ledger, from);
	if (++*waiting_at(ledger, to) == ledger->receivers)
		ledger->oldest = to;
	else
		drop_settled(ledger);
}

bool ledger_settle(struct ledger *ledger, uint64_t sequence)
{
	if (sequence < ledger->oldest || !*waiting_at(ledger, sequence))
		return false;
	--*waiting_at(ledger, sequence);
	drop_settled(ledger);
	return true;
}

uint64_t ledger_settle_oldest(struct ledger *ledger, uint64_t count)
{
	uint64_t settled = 0;

	count = MIN(count, ledger_in_flight(ledger));
	while (settled < count && *waiting_at(ledger, ledger->oldest + settled))
		*waiting_at(ledger, ledger->oldest + settled++) = 0;
	ledger->oldest += settled;
	drop_settled(ledger);
	return settled;
}

uint64_t ledger_expire(struct ledger *ledger, uint64_t before_ns)
{
	uint64_t lost = 0;

	while (ledger_in_flight(ledger) && ledger_sent_ns(ledger, ledger->oldest) < before_ns) {
		uint32_t *waiting = waiting_at(ledger, ledger->oldest++);

		lost += *waiting;
		if (ledger->is_ordered)
			*waiting_at(ledger, ledger->oldest) += *waiting;
		*waiting = 0;
		drop_settled(ledger);
	}
	return lost;
}
