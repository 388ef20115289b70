#include "packet/checksum.h"

#define LANES 4

typedef uint64_t lanes __attribute__((vector_size(LANES * sizeof(uint64_t))));

/* The loader picks the clone that the processor can run. Its resolver would run before a
 * sanitizer is ready for it. */
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
__attribute__((target_clones("avx2", "default")))
#endif
static uint64_t
sum_in_lanes(const uint8_t *at, size_t blocks)
{
	lanes low = { 0 }, high = { 0 };

	/* Half-words cannot overflow a lane, so there are no carries to chain. */
	for (const uint8_t *end = at + blocks * CHECKSUM_BLOCK_BYTES; at < end;
	     at += sizeof(lanes)) {
		lanes words;

		memcpy(&words, at, sizeof(words));
		low += words & UINT32_MAX;
		high += words >> 32;
	}
	low += high;
	return low[0] + low[1] + low[2] + low[3];
}

uint64_t checksum_of_blocks(const uint8_t *data, size_t blocks)
{
	return sum_in_lanes(data, blocks);
}
