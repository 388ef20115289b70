#include "base/histogram.h"

#define BUCKETS_PER_OCTAVE (1U << HISTOGRAM_PRECISION_BITS)

/* A value is filed under its leading bits and the number of bits that were dropped behind them. */
static unsigned bucket_of(uint64_t value)
{
	unsigned top_bit = 63 - (unsigned)__builtin_clzll(value | BUCKETS_PER_OCTAVE);
	unsigned dropped = top_bit - HISTOGRAM_PRECISION_BITS;

	return dropped * BUCKETS_PER_OCTAVE + (unsigned)(value >> dropped);
}

static uint64_t largest_in(unsigned bucket)
{
	unsigned dropped = MAX(bucket / BUCKETS_PER_OCTAVE, 1) - 1;
	uint64_t leading = bucket - dropped * BUCKETS_PER_OCTAVE;

	return leading << dropped | ((UINT64_C(1) << dropped) - 1);
}

void histogram_record(struct histogram *histogram, uint64_t value)
{
	histogram->min = histogram->count ? MIN(histogram->min, value) : value;
	histogram->max = MAX(histogram->max, value);
	histogram->count++;
	histogram->buckets[bucket_of(value)]++;
}

uint64_t histogram_percentile(const struct histogram *histogram, double percent)
{
	/* In whole millionths, since 99.9% of 1,000 is a little over 999 in floating point. */
	const uint64_t million = 1000000;
	uint64_t millionths = (uint64_t)(percent * 1e4 + 0.5);
	uint64_t rank = histogram->count / million * millionths +
			howmany(histogram->count % million * millionths, million);
	uint64_t seen = 0;

	for (unsigned bucket = bucket_of(histogram->min); bucket < HISTOGRAM_BUCKETS; bucket++) {
		seen += histogram->buckets[bucket];
		if (seen >= rank)
			return MIN(largest_in(bucket), histogram->max);
	}
	return histogram->max;
}
