/* A histogram of 64-bit values, such as latencies, for percentiles in fixed memory.
 *
 * Each power of two is split into equal buckets, so a percentile is within 1% at any scale.
 * A zeroed histogram is empty and ready.
 *
 * Threading: a histogram belongs to one thread.
 */
#pragma once

#include "base/macros.h"

#define HISTOGRAM_PRECISION_BITS 7
#define HISTOGRAM_BUCKETS ((64 - HISTOGRAM_PRECISION_BITS + 1) << HISTOGRAM_PRECISION_BITS)

struct histogram {
	uint64_t count;
	uint64_t min, max; /* exact, and 0 while it is empty */
	uint64_t buckets[HISTOGRAM_BUCKETS];
};

void histogram_record(struct histogram *histogram, uint64_t value);

/* A value that at least `percent` of those recorded do not exceed: never below the true one, nor
 * above the largest. 0 for an empty histogram. */
uint64_t histogram_percentile(const struct histogram *histogram, double percent);
