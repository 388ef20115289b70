#include "base/json.h"

#include "base/ascii.h"
#include "base/base64.h"
#include "base/cursor.h"
#include "base/utf8.h"

#define HIGH_SURROGATES 0xd800
#define LOW_SURROGATES 0xdc00
#define SURROGATE_BITS 10
#define FIRST_PAIRED 0x10000

static bool needs_escape(uint8_t byte)
{
	return byte < ' ' || byte == '"' || byte == '\\';
}

static void put_escape(struct writer *out, uint8_t byte)
{
	static const char digits[] = "0123456789abcdef";
	static const uint8_t letters[] = {
		['\t'] = 't', ['\n'] = 'n', ['\r'] = 'r', ['"'] = '"', ['\\'] = '\\',
	};

	writer_u8(out, '\\');
	if (letters[byte]) {
		writer_u8(out, letters[byte]);
		return;
	}
	writer_text(out, "u00");
	writer_u8(out, (uint8_t)digits[byte >> 4]);
	writer_u8(out, (uint8_t)digits[byte & 0xf]);
}

void json_put_string(struct writer *out, struct bytes text)
{
	size_t start = 0;

	writer_u8(out, '"');
	for (size_t i = 0; i < text.len; i++) {
		if (!needs_escape(text.data[i]))
			continue;
		writer_put(out, bytes_of(text.data + start, i - start));
		put_escape(out, text.data[i]);
		start = i + 1;
	}
	writer_put(out, bytes_after(text, start));
	writer_u8(out, '"');
}

void json_put_bytes(struct writer *out, const char *text_key, const char *base64_key,
		    struct bytes bytes)
{
	bool is_text = utf8_is_valid(bytes);

	writer_u8(out, '"');
	writer_text(out, is_text ? text_key : base64_key);
	writer_text(out, "\":");
	if (is_text) {
		json_put_string(out, bytes);
		return;
	}
	writer_u8(out, '"');
	base64_put(out, bytes);
	writer_u8(out, '"');
}

/* The four digits of a \u. */
static bool take_unit(struct cursor *in, uint32_t *unit)
{
	*unit = 0;
	for (unsigned i = 0; i < 4; i++) {
		int digit = ascii_hex_value(cursor_u8(in));

		if (digit < 0)
			return false;
		*unit = *unit << 4 | (uint32_t)digit;
	}
	return true;
}

static bool is_among(uint32_t unit, uint32_t surrogates)
{
	return unit >> SURROGATE_BITS == surrogates >> SURROGATE_BITS;
}

static bool take_character(struct cursor *in, uint32_t *character)
{
	uint32_t low;

	if (!take_unit(in, character) || is_among(*character, LOW_SURROGATES))
		return false;
	if (!is_among(*character, HIGH_SURROGATES))
		return true;
	if (!bytes_equal(cursor_take(in, 2), bytes_of_text("\\u")) || !take_unit(in, &low) ||
	    !is_among(low, LOW_SURROGATES))
		return false;
	*character = FIRST_PAIRED + ((*character - HIGH_SURROGATES) << SURROGATE_BITS) +
		     (low - LOW_SURROGATES);
	return true;
}

static void put_utf8(struct writer *out, uint32_t character)
{
	static const uint8_t leads[] = { 0, 0xc0, 0xe0, 0xf0 };
	unsigned tail = (character >= 0x80) + (character >= 0x800) + (character >= FIRST_PAIRED);

	writer_u8(out, (uint8_t)(leads[tail] | character >> 6 * tail));
	while (tail--)
		writer_u8(out, (uint8_t)(0x80 | (character >> 6 * tail & 0x3f)));
}

/* What follows a backslash. */
static bool take_escape(struct cursor *in, struct writer *out)
{
	static const uint8_t meanings[UINT8_MAX + 1] = {
		['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
		['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t',
	};
	uint8_t letter = cursor_u8(in);
	uint32_t character = meanings[letter];

	if (letter == 'u' ? !take_character(in, &character) : !character)
		return false;
	put_utf8(out, character);
	return true;
}

bool json_take_string(struct bytes *rest, struct writer *out)
{
	struct cursor in = cursor_over(*rest);
	uint8_t mark;

	do {
		size_t plain = 0;

		while (plain < in.rest.len && !needs_escape(in.rest.data[plain]))
			plain++;
		writer_put(out, cursor_take(&in, plain));
		mark = cursor_u8(&in);
	} while (mark == '\\' && take_escape(&in, out));
	*rest = in.rest;
	return mark == '"';
}
