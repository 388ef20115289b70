/* Which worker serves a new connection. The kernel picks one by a hash, or whichever wakes first,
 * and knows nothing of load. So the one that accepts compares itself with another, and hands the
 * connection over if that has clearly less to do. A connection never moves once it is served.
 *
 * Threading: a worker calls these with its own shard.
 * Ownership: a descriptor that is handed over belongs to its letter, and then to the porter.
 */
#pragma once

#include "core/inbox.h"

struct shard;

/* How a shard gives its socket engine a connection that another worker accepted. */
struct porter {
	void (*admit)(struct porter *porter, unsigned listener, int fd);
};

struct balance {
	struct porter *porter; /* set by the engine before the first turn */
	struct letter_queue arrivals;
	unsigned comparisons; /* made so far, which picks the worker for the next */

	/* Any worker may read these, and add to the second. */
	_Alignas(CACHE_LINE) _Atomic uint64_t recent_work;
	_Atomic uint64_t arriving;
};

/* Counts a stretch of real work, as against spinning or sleeping, that ended at `now_ns`. */
void balance_note_work(struct shard *shard, uint64_t work_ns, uint64_t now_ns);

/* Returns whether a less loaded worker has been given the connection. */
bool balance_hand_over(struct shard *shard, unsigned listener, int fd);
/* Gives the porter at most `budget` of the arrivals. */
void balance_admit_arrivals(struct shard *shard, unsigned budget);
