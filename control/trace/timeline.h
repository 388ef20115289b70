/* One worker's recent past, from which each turn's latency is split by cause.
 *
 * A zeroed timeline is ready. Threading: it belongs to one thread.
 */
#pragma once

#include <stdbool.h>

#include "base/macros.h"
#include "bpf/trace_events.h"

/* Input that waits behind a turn as long as this is held up by that turn, not by a backlog. */
#define LONG_TURN_NS NS_PER_MS

#define TIMELINE_MARKS 4096
#define TIMELINE_LONG_TURNS 64

enum cause {
	CAUSE_BACKLOG, /* the worker ran, and served other input */
	CAUSE_DELIVERY, /* it slept, and had not been woken yet */
	CAUSE_STOPPED,
	CAUSE_WAKE_UP,
	CAUSE_PREEMPTED,
	CAUSE_COMPUTING, /* in the input's own turn, or in a long one before it */
	CAUSE_BLOCKED, /* asleep in such a turn */
	CAUSE_COUNT,
};

/* A turn's oldest input, from its arrival to the end of the turn. */
struct sample {
	uint64_t latency_ns;
	uint64_t cause_ns[CAUSE_COUNT]; /* they add up to it */
	uint64_t depth; /* at least 1 */
};

struct state_times {
	uint64_t ns[TRACE_STATES];
};

struct mark {
	uint64_t at_ns;
	enum trace_state state; /* from then on */
	struct state_times before; /* since the first mark */
};

struct period {
	uint64_t from_ns, to_ns;
};

struct timeline {
	uint64_t started_ns;
	uint64_t idle_until_ns; /* the last wake-up, or the end of the last turn if that is later */
	uint64_t mark_count, long_turn_count; /* ever; the arrays keep the newest */
	struct mark marks[TIMELINE_MARKS];
	struct period long_turns[TIMELINE_LONG_TURNS];
};

/* Returns for how long the worker had been waiting for a CPU, if this ends such a wait. */
uint64_t timeline_enter(struct timeline *timeline, enum trace_state state, uint64_t at_ns);

struct sample timeline_end_turn(struct timeline *timeline, const struct trace_turn *turn,
				uint64_t at_ns);
