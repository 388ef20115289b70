#include "tests/bench/ledger.h"

#include <errno.h>
#include <stdlib.h>

int ledger_init(struct ledger *ledger, uint64_t window)
{
	uint64_t capacity = 1;

	while (capacity < window)
		capacity *= 2;
	*ledger = (struct ledger){ .entries = calloc(capacity, sizeof(*ledger->entries)),
				   .mask = capacity - 1 };
	return ledger->entries ? 0 : -ENOMEM;
}

void ledger_destroy(struct ledger *ledger)
{
	free(ledger->entries);
}

static void drop_settled(struct ledger *ledger)
{
	while (ledger_in_flight(ledger) && !ledger_at(ledger, ledger->oldest)->awaited)
		ledger->oldest++;
}

bool ledger_settle(struct ledger *ledger, uint64_t sequence)
{
	if (sequence < ledger->oldest || !ledger_at(ledger, sequence)->awaited)
		return false;
	ledger_at(ledger, sequence)->awaited--;
	drop_settled(ledger);
	return true;
}

uint64_t ledger_expire(struct ledger *ledger, uint64_t before_ns)
{
	uint64_t lost = 0;

	while (ledger_in_flight(ledger) && ledger_at(ledger, ledger->oldest)->sent_ns < before_ns) {
		lost += ledger_at(ledger, ledger->oldest++)->awaited;
		drop_settled(ledger);
	}
	return lost;
}
