/* Taking apart the ASCII of text protocols, whatever the locale. Results borrow their input. */
#pragma once

#include "base/bytes.h"

static inline uint8_t ascii_lower(uint8_t byte)
{
	return byte >= 'A' && byte <= 'Z' ? byte | 0x20 : byte;
}

/* -1 if it is no hex digit. */
static inline int ascii_hex_value(uint8_t digit)
{
	digit = ascii_lower(digit);
	if (digit >= '0' && digit <= '9')
		return digit - '0';
	return digit >= 'a' && digit <= 'f' ? digit - 'a' + 10 : -1;
}

/* These three ignore letter case. */
static inline bool ascii_equal(struct bytes a, struct bytes b)
{
	if (a.len != b.len)
		return false;
	for (size_t i = 0; i < a.len; i++)
		if (ascii_lower(a.data[i]) != ascii_lower(b.data[i]))
			return false;
	return true;
}

static inline bool ascii_is(struct bytes text, const char *word)
{
	return ascii_equal(text, bytes_of_text(word));
}

/* Drops `start` from the front of `text`, and tells whether it was there. */
static inline bool ascii_skip(struct bytes *text, const char *start)
{
	size_t len = strlen(start);

	if (text->len < len || !ascii_is(bytes_of(text->data, len), start))
		return false;
	*text = bytes_after(*text, len);
	return true;
}

/* Gives what precedes the first `separator`, or all, and leaves in `rest` what follows it. */
static inline struct bytes ascii_split(struct bytes *rest, char separator)
{
	struct bytes first = bytes_of(rest->data, 0);

	while (first.len < rest->len && first.data[first.len] != (uint8_t)separator)
		first.len++;
	*rest = bytes_after(*rest, first.len + (first.len < rest->len));
	return first;
}

/* Without spaces and tabs at either end. */
static inline struct bytes ascii_trim(struct bytes text)
{
	while (text.len && (text.data[0] == ' ' || text.data[0] == '\t'))
		text = bytes_after(text, 1);
	while (text.len && (text.data[text.len - 1] == ' ' || text.data[text.len - 1] == '\t'))
		text.len--;
	return text;
}

/* Makes a C string. False if `text` does not fit, or holds a zero. */
static inline bool ascii_copy(char *to, size_t capacity, struct bytes text)
{
	if (text.len >= capacity)
		return false;
	*bytes_copy(to, text) = '\0';
	return strlen(to) == text.len;
}
