#include "base/utf8.h"

#include "base/macros.h"
#include "base/vector.h"

/* Whether a byte is in its place depends only on this many before it. */
#define CONTEXT_BYTES ((size_t)3)

static size_t length_from_lead(uint8_t lead)
{
	if (lead < 0xc0)
		return 0;
	if (lead < 0xe0)
		return 2;
	if (lead < 0xf0)
		return 3;
	return lead < 0xf8 ? 4 : 0;
}

size_t utf8_decode(struct bytes text, uint32_t *character)
{
	static const uint32_t smallest[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	uint32_t value = text.data[0];
	size_t len = length_from_lead(text.data[0]);

	*character = value;
	if (value < 0x80)
		return 1;
	if (len == 0 || len > text.len)
		return 0;
	value &= 0x7fU >> len;
	for (size_t i = 1; i < len; i++) {
		if ((text.data[i] & 0xc0) != 0x80)
			return 0;
		value = value << 6 | (text.data[i] & 0x3f);
	}
	if (value < smallest[len] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
		return 0;
	*character = value;
	return len;
}

/* Marks each of the sixteen bytes at `at` that cannot follow the three before it. */
static inline byte_vector find_faults(const uint8_t *at)
{
	byte_vector byte = vector_load(at), before = vector_load(at - 1);
	byte_vector must_continue = (byte_vector)((before >= 0xc0) | (vector_load(at - 2) >= 0xe0) |
						  (vector_load(at - 3) >= 0xf0));
	byte_vector continues = (byte_vector)((byte & 0xc0) == 0x80);
	byte_vector overlong =
		(byte_vector)(((byte & 0xfe) == 0xc0) | ((before == 0xe0) & (byte < 0xa0)) |
			      ((before == 0xf0) & (byte < 0x90)));
	byte_vector surrogate = (byte_vector)((before == 0xed) & (byte >= 0xa0));
	byte_vector too_high = (byte_vector)((byte >= 0xf5) | ((before == 0xf4) & (byte >= 0x90)));

	return (must_continue ^ continues) | overlong | surrogate | too_high;
}

static inline bool vector_passes(const uint8_t *at)
{
	bool all_ascii = vector_is_zero((vector_load(at - CONTEXT_BYTES) | vector_load(at)) & 0x80);

	return all_ascii || vector_is_zero(find_faults(at));
}

/* The same from `at`, where a vector or its context would reach outside the text. */
static bool edge_passes(struct bytes text, size_t at)
{
	static const byte_vector lanes = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 };
	uint8_t padded[CONTEXT_BYTES + VECTOR_BYTES] = { 0 };
	uint8_t count = (uint8_t)MIN(text.len - at, VECTOR_BYTES);
	size_t context = MIN(at, CONTEXT_BYTES);

	memcpy(padded + CONTEXT_BYTES - context, text.data + at - context, context + count);
	return vector_is_zero(find_faults(padded + CONTEXT_BYTES) & (byte_vector)(lanes < count));
}

/* Returns where the first vector that has a fault starts, or where less than a vector is left. */
static size_t skip_passing_vectors(struct bytes text, size_t at)
{
	while (at + VECTOR_BYTES <= text.len && vector_passes(text.data + at))
		at += VECTOR_BYTES;
	return at;
}

bool utf8_is_valid_so_far(struct bytes text, size_t checked)
{
	size_t at = checked;

	if (at < MIN(text.len, CONTEXT_BYTES)) {
		if (!edge_passes(text, at))
			return false;
		at += VECTOR_BYTES;
	}
	at = skip_passing_vectors(text, at);
	return at >= text.len || edge_passes(text, at);
}

bool utf8_ends_whole(struct bytes text)
{
	for (size_t back = 1; back <= MIN(text.len, CONTEXT_BYTES); back++)
		if (length_from_lead(text.data[text.len - back]) > back)
			return false;
	return true;
}

static bool is_ascii(struct bytes text)
{
	byte_vector seen = { 0 };
	size_t at = 0;

	for (; at + VECTOR_BYTES <= text.len; at += VECTOR_BYTES)
		seen |= vector_load(text.data + at);
	for (; at < text.len; at++)
		seen |= text.data[at];
	return vector_is_zero(seen & 0x80);
}

/* Most messages are short and ASCII, and so are spared the padding of their edges. */
bool utf8_is_valid(struct bytes text)
{
	return is_ascii(text) || (utf8_is_valid_so_far(text, 0) && utf8_ends_whole(text));
}
