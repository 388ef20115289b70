/* Sums up a trace's events: latency by queue depth and by worker, and what the tail is made of.
 *
 * Threading: a tally belongs to one thread.
 */
#pragma once

#include "base/histogram.h"
#include "control/trace/timeline.h"

#define TAIL_PERCENT 1
/* Depths of 1, 2 to 3, 4 to 7 and so on, and last of 1,024 or more. */
#define DEPTH_CLASSES 11
/* Each power of two of latency has eight bands. */
#define BAND_BITS 3
#define BANDS (64 << BAND_BITS)
#define RIVALS_MAX 64

struct breakdown {
	double samples;
	double cause_ns[CAUSE_COUNT];
};

/* The threads of one name that had a worker's CPU when it wanted it. */
struct rival {
	char name[TRACE_NAME_BYTES];
	uint64_t ns;
};

struct worker_tally {
	struct timeline timeline;
	struct histogram latency;
	uint64_t cpu_wait_ns; /* with or without input waiting */
};

struct tally {
	struct histogram latency, by_depth[DEPTH_CLASSES];
	struct breakdown bands[BANDS];
	struct rival rivals[RIVALS_MAX];
	uint64_t untimed; /* samples whose input had no time of arrival */
	unsigned worker_count;
	struct worker_tally workers[];
};

/* NULL without memory. Release it with free(). */
struct tally *tally_new(unsigned workers);
void tally_add(struct tally *tally, const struct trace_event *event);

/* The sum of the slowest TAIL_PERCENT of the samples, and of at least one if there are any. */
struct breakdown tally_tail(const struct tally *tally);
/* The one that kept workers waiting longest, or NULL. */
const struct rival *tally_main_rival(const struct tally *tally);
