/* A hub's figures, summed over its workers, for /metrics and the sample alike.
 *
 * Threading: any thread may read them, and no worker waits for it.
 */
#pragma once

#include "core/shard.h"

/* For either: over twice what WORKERS_MAX need. Only what is written gets touched. */
#define DOCUMENT_MAX (256 * KIB)

/* The workers' counters, and then the bulletin's. */
#define FIGURE_COUNTERS ((unsigned)COUNTER_COUNT + OUTSIDE_COUNT)

/* Of what one key limits. */
#define USAGE_LIST(X) \
	X(connections, "Connections and datagram sessions", "limits.connections") \
	X(rooms, "Rooms", "limits.rooms") \
	X(patterns, "Patterns that have a member", "limits.patterns") \
	X(memberships, "Joins on the worker that has most", "limits.memberships") \
	X(buffer_bytes, "Memory held by unsent output and half-read input", "limits.memory") \
	X(history_bytes, "Memory held by history", "history.memory") \
	X(last_value_bytes, "Memory held by last values", "history.last_memory")

enum usage_kind {
#define X(name, help, key) USAGE_##name,
	USAGE_LIST(X)
#undef X
	USAGE_KINDS
};

struct figures {
	const struct hub *hub;
	uint64_t now_ns;
	const char *mode, *engine;
	bool has_fallen_back, is_draining;
	uint64_t uptime_ns;
	uint64_t counters[FIGURE_COUNTERS];
	struct usage {
		uint64_t used, limit;
	} usage[USAGE_KINDS];
	struct latency_sum {
		uint64_t sum_ns, buckets[LATENCY_BUCKETS];
	} latencies[LATENCY_KINDS];
};

extern const struct counter_info gauge_info[GAUGE_COUNT], latency_info[LATENCY_KINDS];

const struct counter_info *figure_counter_info(unsigned counter);

/* `settings` are the calling thread's. */
void figures_read(struct figures *figures, const struct hub *hub, const struct settings *settings,
		  uint64_t now_ns);
