/* RESP's types, written out. */
#pragma once

#include "base/writer.h"

/* The longest that encode_header() writes. */
#define ENCODE_HEADER_MAX (sizeof("$18446744073709551615\r\n") - 1)

enum resp_version {
	RESP2 = 2,
	RESP3 = 3,
};

static inline size_t encode_header_len(uint64_t number)
{
	size_t len = strlen("$0\r\n");

	for (; number >= 10; number /= 10)
		len++;
	return len;
}

static inline void encode_header(struct writer *out, uint8_t mark, uint64_t number)
{
	writer_u8(out, mark);
	writer_decimal(out, number);
	writer_text(out, "\r\n");
}

static inline void encode_integer(struct writer *out, int64_t integer)
{
	writer_text(out, integer < 0 ? ":-" : ":");
	writer_decimal(out, integer < 0 ? -(uint64_t)integer : (uint64_t)integer);
	writer_text(out, "\r\n");
}

static inline void encode_bulk(struct writer *out, struct bytes bytes)
{
	encode_header(out, '$', bytes.len);
	writer_put(out, bytes);
	writer_text(out, "\r\n");
}

static inline void encode_text(struct writer *out, const char *text)
{
	encode_bulk(out, bytes_of_text(text));
}

static inline void encode_null(struct writer *out, enum resp_version version)
{
	writer_text(out, version == RESP3 ? "_\r\n" : "$-1\r\n");
}

/* Each of these is followed by its elements. RESP2 has only arrays. */
static inline void encode_array(struct writer *out, uint64_t count)
{
	encode_header(out, '*', count);
}

static inline void encode_push(struct writer *out, enum resp_version version, uint64_t count)
{
	encode_header(out, version == RESP3 ? '>' : '*', count);
}

static inline void encode_set(struct writer *out, enum resp_version version, uint64_t count)
{
	encode_header(out, version == RESP3 ? '~' : '*', count);
}

static inline void encode_map(struct writer *out, enum resp_version version, uint64_t pairs)
{
	if (version == RESP3)
		encode_header(out, '%', pairs);
	else
		encode_array(out, 2 * pairs);
}
