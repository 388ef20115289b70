/* The order in which sessions are flushed, which keeps a flood or a huge room from holding up the
 * other sessions on its worker.
 *
 * A session that has changed is flushed in the same turn, unless it is bulk: it has much to send,
 * or a large room's fan-out changed it. Bulk sessions are flushed in rounds, a slice each turn, and
 * other input is served in between. A parcel that is delivered during a round keeps its publisher's
 * credit until the round ends, so a flood gets no further ahead of its members for being sliced.
 */
#pragma once

#include "base/list.h"
#include "core/inbox.h"

struct shard;

/* The lists are of sessions. */
struct flush_queue {
	struct list prompt;
	struct list this_round, next_round;
	struct letter_queue held; /* deliveries that have been made */
	uint64_t held_bytes;
	uint64_t fanout_steps; /* in this turn */
};

void flush_queue_init(struct flush_queue *queue);
bool flush_queue_is_empty(const struct flush_queue *queue);

/* Marks the start of a fan-out, for flush_follow_fanout(). */
static inline struct list *flush_mark(const struct flush_queue *queue)
{
	return queue->prompt.prev;
}

/* Takes a delivery that has been fanned out to `members` since `mark`, and opens its parcel now or
 * when the round ends. */
void flush_follow_fanout(struct shard *shard, struct list *mark, struct letter *delivery,
			 size_t members);

/* Does a turn's flushing. A session that this changes again waits for the next turn. */
void flush_sessions(struct shard *shard);
