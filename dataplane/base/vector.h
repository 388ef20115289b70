/* Sixteen bytes at a time, in the compiler's vector extensions. That is the width that every
 * x86-64 and arm64 processor has, and for any other the compiler writes plain code. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define VECTOR_BYTES ((size_t)16)

typedef uint8_t byte_vector __attribute__((vector_size(VECTOR_BYTES)));
typedef uint32_t word_vector __attribute__((vector_size(VECTOR_BYTES)));

/* Neither needs any alignment. */
static inline byte_vector vector_load(const void *from)
{
	byte_vector vector;

	memcpy(&vector, from, sizeof(vector));
	return vector;
}

static inline void vector_store(void *to, byte_vector vector)
{
	memcpy(to, &vector, sizeof(vector));
}

static inline bool vector_is_zero(byte_vector vector)
{
	uint64_t halves[2];

	memcpy(halves, &vector, sizeof(halves));
	return (halves[0] | halves[1]) == 0;
}
