/* A drain: the shard takes no new clients, and closes the sessions that it has, evenly over a time.
 *
 * Threading: a drain is part of a shard. Any thread may read `is_on` and `left`.
 */
#pragma once

#include <stdatomic.h>

#include "core/timer.h"

struct listener;
struct session;
struct shard;

struct drain {
	atomic_bool is_on;
	uint64_t first_newcomer; /* sessions with this id or a later one opened during the drain */
	uint64_t
		admins; /* the shard's admin sessions, which a drain spares; counted at all times */
	uint64_t unseen; /* sessions, from the first, that this lap has yet to come to */
	uint64_t seen_ns, ends_ns; /* when the last one was due, and when the lap should end */
	struct timer timer;
	_Atomic uint64_t left; /* of the sessions that it has to end, those that have not */
};

void drain_init(struct drain *drain);
/* Between two turns. If a drain is on, this only moves its end. */
void drain_begin(struct shard *shard, uint64_t now_ns, uint64_t ends_ns);
void drain_cancel(struct shard *shard);

/* Whether a new connection must get no session. */
bool drain_bars(const struct shard *shard, const struct listener *listener);
/* Whether a drain is on, and does not spare the session. */
bool drain_concerns(const struct session *session);
/* For one that it concerns: whether it opened too late to be served. Its codec sees to that. */
bool drain_is_newcomer(const struct session *session);

/* For session_destroy(). */
void drain_forget(const struct session *session);
