/* The words of a command, read one at a time from the bytes in which they arrived. */
#pragma once

#include "base/ascii.h"

/* Bulk strings, one behind another, whose framing has been checked. Copy it to look ahead. */
struct words {
	const uint8_t *next;
	uint32_t count;
};

/* Takes the next of words that still have one. */
static inline struct bytes words_take(struct words *words)
{
	const uint8_t *at = words->next + strlen("$");
	size_t len = 0;

	for (; *at != '\r'; at++)
		len = len * 10 + (size_t)(*at - '0');
	at += strlen("\r\n");
	words->next = at + len + strlen("\r\n");
	words->count--;
	return bytes_of(at, len);
}

/* Whether the word is `keyword`, which is in lower case, in any case. */
static inline bool word_is(struct bytes word, const char *keyword)
{
	for (size_t i = 0; i < word.len; i++)
		if (!keyword[i] || ascii_lower(word.data[i]) != (uint8_t)keyword[i])
			return false;
	return !keyword[word.len];
}

/* As strict as Redis: no space, no plus sign, no leading zero and no -0. */
static inline bool word_to_integer(struct bytes word, int64_t *integer)
{
	bool is_negative = word.len && word.data[0] == '-';
	struct bytes digits = bytes_after(word, is_negative);
	uint64_t size = 0;

	if (digits.len == 0 || digits.len > strlen("9223372036854775807") ||
	    (digits.data[0] == '0' && word.len > 1))
		return false;
	for (size_t i = 0; i < digits.len; i++) {
		if (digits.data[i] < '0' || digits.data[i] > '9')
			return false;
		size = size * 10 + (uint64_t)(digits.data[i] - '0');
	}
	*integer = (int64_t)(is_negative ? -size : size);
	return size <= (uint64_t)INT64_MAX + is_negative;
}
