/* The uplink: all that the core knows of a cluster.
 *
 * A shared room is ordered and stored elsewhere. Workers send errands to the link's desks
 * (core/errand.h), and the link sends what was stored to one worker (core/relay.h).
 *
 * Threading: any thread may post to a desk. The rest does not change once the hub is made.
 */
#pragma once

#include "base/bytes.h"
#include "core/inbox.h"
#include "core/space.h"

/* Each has a thread of its own, so that one that waits for an answer holds up no other. */
enum desk_index {
	DESK_WRITER,
	DESK_FOLLOWER,
	DESK_ARCHIVIST,
	DESK_VALUES,
	DESK_PRESENCE,
	DESK_COUNT,
};

#define WATCH_SLOTS 65536

struct uplink {
	const struct bytes *globs; /* cluster.rooms */
	unsigned glob_count;
	uint64_t queue_bytes; /* one worker's share of cluster.queue */
	uint64_t node; /* random, and new at each start */
	/* Wakes the desks whose bits are set. A worker calls it at the end of its turn. */
	void (*ring)(struct uplink *uplink, unsigned desks);

	_Alignas(CACHE_LINE) struct inbox desks[DESK_COUNT];
	_Atomic uint64_t news_bytes; /* sent to the relay, which has yet to take them */

	_Atomic uint32_t reports_out; /* ERRAND_REPORTs that the desk has yet to take */
	_Atomic bool has_lost_reports;
	/* How many watches other nodes have on the rooms whose hashes lead to each slot. */
	_Alignas(CACHE_LINE) _Atomic uint32_t watches[WATCH_SLOTS];
};

/* For a pattern: whether it could match a shared room. */
bool uplink_covers(const struct uplink *uplink, enum space space, struct bytes name);

/* `uplink` is NULL where there is no cluster. */
static inline bool uplink_shares(const struct uplink *uplink, enum space space, struct bytes name)
{
	return uplink && uplink_covers(uplink, space, name);
}
