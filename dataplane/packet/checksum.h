/* The Internet checksum (RFC 1071).
 *
 * A one's complement sum is the same in either byte order and at any word size, so this adds 64-bit
 * words as they lie in memory, and a result is stored as it is: in network order.
 */
#pragma once

#include "base/address.h"
#include "base/bytes.h"

#define CHECKSUM_BLOCK_BYTES 32
/* Below this, a call costs more than vectors save. */
#define CHECKSUM_VECTOR_MIN_BYTES 256

/* The sum of whole blocks, of a frame at most, by the widest vectors that the processor has. */
uint64_t checksum_of_blocks(const uint8_t *data, size_t blocks);

static inline uint64_t checksum_add(uint64_t sum, uint64_t word)
{
	sum += word;
	return sum + (sum < word);
}

static inline uint64_t checksum_add_part(uint64_t sum, const uint8_t *data, size_t width)
{
	uint64_t word = 0;

	memcpy(&word, data, width);
	return checksum_add(sum, word);
}

/* Only the last run that is added to a sum may have an odd length. */
static inline uint64_t checksum_add_bytes(uint64_t sum, struct bytes bytes)
{
	const uint8_t *at = bytes.data;
	uint64_t other = 0; /* a second chain of carries, which runs beside the first */

	if (bytes.len >= CHECKSUM_VECTOR_MIN_BYTES) {
		other = checksum_of_blocks(at, bytes.len / CHECKSUM_BLOCK_BYTES);
		at += bytes.len - bytes.len % CHECKSUM_BLOCK_BYTES;
		bytes.len %= CHECKSUM_BLOCK_BYTES;
	}
	for (size_t pairs = bytes.len / 16; pairs; pairs--, at += 16) {
		sum = checksum_add_part(sum, at, 8);
		other = checksum_add_part(other, at + 8, 8);
	}
#pragma GCC unroll 4
	for (size_t width = 8; width; width /= 2) {
		if (bytes.len & width) {
			sum = checksum_add_part(sum, at, width);
			at += width;
		}
	}
	return checksum_add(sum, other);
}

/* The same for both families, since the ffff of a mapped address is a one's complement zero. */
static inline uint64_t checksum_pseudo_header(const struct ip *source, const struct ip *destination,
					      uint8_t protocol, uint16_t len)
{
	uint64_t sum = (uint64_t)htons(protocol) + htons(len);

	sum = checksum_add_bytes(sum, bytes_of(source, sizeof(*source)));
	return checksum_add_bytes(sum, bytes_of(destination, sizeof(*destination)));
}

static inline uint16_t checksum_fold(uint64_t sum)
{
	/* Adding a word to itself, halves swapped, leaves their sum and its carry in the top. */
	uint32_t half = (uint32_t)((sum + (sum << 32 | sum >> 32)) >> 32);

	return (uint16_t)((half + (half << 16 | half >> 16)) >> 16);
}

/* What belongs in a checksum field that was summed as zero. Zero if it held the right value. */
static inline uint16_t checksum_finish(uint64_t sum)
{
	return (uint16_t)~checksum_fold(sum);
}
