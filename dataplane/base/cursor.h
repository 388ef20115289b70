/* The one checked way to read bytes from the wire. Numbers are big-endian.
 *
 * Once a read runs short, it and all later reads give zero or nothing: check once, before use.
 */
#pragma once

#include "base/bytes.h"

struct cursor {
	struct bytes rest;
	bool ran_short;
};

static inline struct cursor cursor_over(struct bytes bytes)
{
	return (struct cursor){ .rest = bytes };
}

/* The result points into the bytes being read. */
static inline struct bytes cursor_take(struct cursor *cursor, size_t count)
{
	const uint8_t *start = cursor->rest.data;

	if (count > cursor->rest.len) {
		*cursor = (struct cursor){ .ran_short = true };
		return cursor->rest;
	}
	cursor->rest = bytes_after(cursor->rest, count);
	return bytes_of(start, count);
}

static inline struct bytes cursor_take_rest(struct cursor *cursor)
{
	return cursor_take(cursor, cursor->rest.len);
}

static inline uint64_t cursor_number(struct cursor *cursor, size_t width)
{
	struct bytes digits = cursor_take(cursor, width);
	uint64_t number = 0;

	for (size_t i = 0; i < digits.len; i++)
		number = number << 8 | digits.data[i];
	return number;
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
	return (uint8_t)cursor_number(cursor, 1);
}

static inline uint16_t cursor_be16(struct cursor *cursor)
{
	return (uint16_t)cursor_number(cursor, 2);
}

static inline uint32_t cursor_be32(struct cursor *cursor)
{
	return (uint32_t)cursor_number(cursor, 4);
}

static inline uint64_t cursor_be64(struct cursor *cursor)
{
	return cursor_number(cursor, 8);
}
