/* How to get from the listeners that are open to those of another configuration. */
#pragma once

#include "core/listener.h"

#define NO_DONOR LISTENERS_MAX

/* A listener stays in its slot if its address, its service and its wrapping (PROXY, TLS) do.
 * Otherwise it gets another, since sessions go on reading those from the slot that they came by. */
struct listener_plan {
	uint64_t kept, added, removed; /* slots */
	uint64_t fresh; /* the added ones whose slots must be filled; the others come back to theirs
			 */
	const struct listener *models[LISTENERS_MAX]; /* for each that is kept or added; borrowed */
	uint8_t donors[LISTENERS_MAX]; /* for each added: the removed one with its address, if any
					*/
};

/* `open.slots` has all LISTENERS_MAX. `in_use` has those that something refers to. */
int listener_plan_make(struct listener_plan *plan, struct listener_set open, uint64_t in_use,
		       struct listener_set wanted, struct error *error);
