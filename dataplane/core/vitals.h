/* What a worker shows of its own state: its queues, its pools and its busiest rooms.
 *
 * It takes them once a second, in the middle of a turn, so keeping them costs its other turns
 * nothing. That is also its pulse: a worker that stops taking them is stuck.
 *
 * Threading: only its worker writes. Any thread may read the atomic fields, and make the calls that
 * take a hub.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "core/busiest.h"

#define VITALS_PERIOD_NS NS_PER_S
#define VITALS_STUCK_NS (5 * NS_PER_S)
/* A list is counted by walking it, and no further than this. */
#define VITALS_WALK_MAX 1000

#define GAUGE_LIST(X) \
	X(connections, "Connections and datagram sessions") \
	X(inbox_letters, "Batches, datagrams and connections waiting in the inbox, up to 1,000") \
	X(unflushed_sessions, "Sessions waiting to be flushed, up to 1,000") \
	X(paused_publishers, "Publishers waiting for credit or for their rate, up to 1,000") \
	X(backlog_bytes, "Memory held by unsent output and half-read input") \
	X(in_flight_bytes, "What was published here and some worker has yet to deliver") \
	X(cluster_queued_bytes, \
	  "Publishes that wait for NATS to store them, out of cluster.queue") \
	X(bypass_receive_frames, "Frames left in the bypass's receive rings after a burst") \
	X(bypass_transmit_frames, "Frames in the bypass's transmit ring, not yet taken") \
	X(memberships, "Joins, out of limits.memberships") \
	X(heap_bytes, "Memory in use from the worker's heap")

enum gauge {
#define X(name, help) GAUGE_##name,
	GAUGE_LIST(X)
#undef X
	GAUGE_COUNT
};

struct hub;
struct shard;

struct ring_depths {
	unsigned receive, transmit;
};

struct vitals {
	struct busiest busiest; /* since they were last taken */

	_Atomic uint64_t taken_ns;
	_Atomic uint64_t gauges[GAUGE_COUNT];
	pthread_mutex_t lock; /* of `rooms`, and held only to copy them */
	struct busiest_list rooms; /* their messages and bytes are for one second */
};

void vitals_init(struct vitals *vitals, uint64_t now_ns);
void vitals_take(struct shard *shard, struct ring_depths rings);

bool vitals_is_stuck(const struct hub *hub, unsigned worker, uint64_t now_ns);
/* Over all workers, with messages and bytes for one second. */
void vitals_busiest_rooms(const struct hub *hub, struct busiest_list *list);
