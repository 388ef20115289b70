/* What only the control thread can know, posted where the admin service finds it.
 *
 * Threading: the control thread writes, and any thread may read. The texts are constants.
 */
#pragma once

#include "base/counters.h"
#include "base/counters/outside.h"

enum outside_counter {
#define X(name, help) OUTSIDE_##name,
	OUTSIDE_COUNTERS(X)
#undef X
	OUTSIDE_COUNT
};

/* All 0 without a cluster. */
struct link_bulletin {
	_Atomic bool is_up;
	_Atomic uint64_t nodes, lag_records, lag_ns, subscriptions, round_trip_ns;
};

struct bulletin {
	const char *_Atomic mode, *_Atomic engine;
	_Atomic bool has_fallen_back;
	_Atomic uint64_t started_ns;
	_Atomic uint64_t counters[OUTSIDE_COUNT]; /* up to a second old */
	struct link_bulletin link; /* the same */
};
