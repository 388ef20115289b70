/* A coarse histogram of durations, small enough to fill on every turn and to export whole.
 *
 * The buckets end at 1, 2, 3, 4, 6, 8, 12... microseconds, up to about a second. The last has no
 * end.
 *
 * Threading: one thread records, and any may read.
 */
#pragma once

#include "base/counters.h"

#define LATENCY_BOUNDS 40
#define LATENCY_BUCKETS (LATENCY_BOUNDS + 1)

struct latency {
	_Atomic uint64_t sum_ns;
	_Atomic uint64_t buckets[LATENCY_BUCKETS];
};

/* The longest duration in a bucket, for all but the last. */
static inline uint64_t latency_bound_us(unsigned bucket)
{
	return bucket ? (UINT64_C(3) + (bucket & 1)) << (bucket / 2) >> 1 : 1;
}

/* By the leading bit, and the one behind it. */
static inline unsigned latency_bucket(uint64_t ns)
{
	uint64_t us = (MAX(ns, 1) - 1) / NS_PER_US;
	unsigned dropped = 62 - (unsigned)__builtin_clzll(us | 2);

	return MIN(2 * dropped + (unsigned)(us >> dropped), LATENCY_BOUNDS);
}

static inline void latency_record(struct latency *latency, uint64_t ns, uint64_t times)
{
	tally_add(&latency->buckets[latency_bucket(ns)], times);
	tally_add(&latency->sum_ns, ns * times);
}
