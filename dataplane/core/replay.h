/* Messages taken from a room's past under its lock, to be framed for one session after it. */
#pragma once

#include "core/room.h"

/* Zeroed, it is empty. */
struct replay {
	struct batch *last_value;
	struct batch **batches;
	size_t count;
	uint64_t after; /* the sequence that the batches' messages follow */
};

/* Takes all that follows `after`, which is not beyond history_horizon(). False when out of memory.
 */
bool replay_take(struct replay *replay, const struct room_lock *lock, uint64_t after);
/* Takes what a join asks for. Returns false if that is no longer whole. `shared_value` is what
 * feed_await() gave. */
bool replay_take_for_join(struct replay *replay, const struct room_lock *lock,
			  const struct join_request *request, struct batch *shared_value);

/* Drops the oldest batches until the rest fits in the session's backlog, and tells whether it all
 * did. Without this a member could be closed as slow by every attempt to resume. */
bool replay_fit_backlog(struct replay *replay, struct session *session);
/* Drops the batches, and keeps the last value. */
void replay_drop_history(struct replay *replay, struct shard *shard);

/* Drops everything. */
void replay_release(struct replay *replay, struct shard *shard);

/* Queues and releases everything, and returns how many messages that was. */
uint64_t replay_deliver(struct replay *replay, struct session *session);
