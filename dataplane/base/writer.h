/* The one checked way to write bytes into a buffer. Numbers are big-endian.
 *
 * Like snprintf, a writer goes on counting when its buffer is full, so a run that overflowed
 * tells exactly how much room a second one needs. Check writer_fits() once, before use.
 */
#pragma once

#include <endian.h>

#include "base/bytes.h"

struct writer {
	uint8_t *data;
	size_t capacity;
	size_t len;
};

static inline struct writer writer_over(void *buffer, size_t capacity)
{
	return (struct writer){ .data = buffer, .capacity = capacity };
}

static inline bool writer_fits(const struct writer *writer)
{
	return writer->len <= writer->capacity;
}

/* What was written, or nothing if it did not all fit. */
static inline struct bytes writer_bytes(const struct writer *writer)
{
	return bytes_of(writer->data, writer_fits(writer) ? writer->len : 0);
}

static inline void writer_put(struct writer *writer, struct bytes bytes)
{
	size_t at = writer->len;

	writer->len += bytes.len;
	if (writer_fits(writer))
		bytes_copy(writer->data + at, bytes);
}

static inline void writer_text(struct writer *writer, const char *text)
{
	writer_put(writer, bytes_of_text(text));
}

static inline void writer_u8(struct writer *writer, uint8_t number)
{
	writer_put(writer, bytes_of(&number, sizeof(number)));
}

static inline void writer_be16(struct writer *writer, uint16_t number)
{
	number = htobe16(number);
	writer_put(writer, bytes_of(&number, sizeof(number)));
}

static inline void writer_be32(struct writer *writer, uint32_t number)
{
	number = htobe32(number);
	writer_put(writer, bytes_of(&number, sizeof(number)));
}

static inline void writer_be64(struct writer *writer, uint64_t number)
{
	number = htobe64(number);
	writer_put(writer, bytes_of(&number, sizeof(number)));
}

static inline void writer_decimal(struct writer *writer, uint64_t number)
{
	char digits[20];
	size_t start = sizeof(digits);

	do {
		digits[--start] = (char)('0' + number % 10);
		number /= 10;
	} while (number);
	writer_put(writer, bytes_of(digits + start, sizeof(digits) - start));
}
