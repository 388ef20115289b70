/* How long turns, replies and deliveries take, with no reading of the clock of their own.
 *
 * All that a turn hands to the kernel is timed by the reading that ends the turn. Until then a
 * delivery is a stamp, which moves from list to list as its members do: see core/flush.h.
 *
 * Threading: only its worker writes, and any thread may read `latencies`.
 */
#pragma once

#include "base/latency.h"

#define LATENCY_LIST(X) \
	X(turn, "The length of a turn that found work") \
	X(reply, "For each read or datagram: from the start of its turn until that turn's sends " \
		 "were with the kernel") \
	X(delivery, "For each message and each worker that it reached: from the start of the " \
		    "turn that read it until the sends to its members were with the kernel")

enum latency_kind {
#define X(name, help) LATENCY_OF_##name,
	LATENCY_LIST(X)
#undef X
	LATENCY_KINDS
};

/* A stamp stands for all that began in one turn. Past this many, deliveries share the last and
 * count as the oldest of them, so an error is never in our favour. */
#define STAMPS_MAX 128

struct stamps {
	unsigned count;
	struct stamp {
		uint64_t since_ns, messages;
	} items[STAMPS_MAX];
};

struct stopwatch {
	uint64_t inputs; /* reads and datagrams, as of the last turn that worked */
	struct stamps this_turn, this_round, next_round;
	struct latency latencies[LATENCY_KINDS];
};

void stamps_add(struct stamps *stamps, struct stamp stamp);
void stamps_move(struct stamps *to, struct stamps *from);

/* A turn that found work is over, and its sends are with the kernel. */
void stopwatch_end_turn(struct stopwatch *stopwatch, const struct counters *counters,
			uint64_t began_ns, uint64_t now_ns);
