/* A borrowed run of bytes, which may hold anything, zeros included. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct bytes {
	const uint8_t *data; /* may be NULL when len is 0 */
	size_t len;
};

static inline struct bytes bytes_of(const void *data, size_t len)
{
	return (struct bytes){ .data = data, .len = len };
}

static inline struct bytes bytes_of_text(const char *text)
{
	return bytes_of(text, strlen(text));
}

/* What follows the first `count` bytes. */
static inline struct bytes bytes_after(struct bytes bytes, size_t count)
{
	return count ? bytes_of(bytes.data + count, bytes.len - count) : bytes;
}

static inline bool bytes_equal(struct bytes a, struct bytes b)
{
	return a.len == b.len && (a.len == 0 || memcmp(a.data, b.data, a.len) == 0);
}

/* Returns the end of the copy. Unlike memcpy, this is defined for an empty run. */
static inline uint8_t *bytes_copy(void *to, struct bytes from)
{
	if (from.len)
		memcpy(to, from.data, from.len);
	return (uint8_t *)to + from.len;
}
