#include "proto/resp/inline.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/cursor.h"
#include "proto/resp/encode.h"

/* 0 past the end. */
static uint8_t peek(const struct cursor *line, size_t ahead)
{
	return ahead < line->rest.len ? line->rest.data[ahead] : 0;
}

/* What follows a backslash between double quotes. */
static uint8_t take_escape(struct cursor *line)
{
	static const char letters[] = "nrtba", controls[] = "\n\r\t\b\a";
	uint8_t byte = cursor_u8(line);
	const char *letter = byte ? strchr(letters, byte) : NULL;

	if (byte == 'x' && isxdigit(peek(line, 0)) && isxdigit(peek(line, 1))) {
		char digits[3] = "";

		bytes_copy(digits, cursor_take(line, 2));
		return (uint8_t)strtoul(digits, NULL, 16);
	}
	return letter ? (uint8_t)controls[letter - letters] : byte;
}

/* A closing quote must also end the word. */
static bool take_quoted(struct cursor *line, uint8_t quote, struct writer *out)
{
	while (line->rest.len) {
		uint8_t byte = cursor_u8(line);

		if (byte == quote)
			return isspace(peek(line, 0));
		if (byte == '\\' && quote == '"')
			byte = take_escape(line);
		else if (byte == '\\' && peek(line, 0) == quote)
			byte = cursor_u8(line);
		writer_u8(out, byte);
	}
	return false;
}

/* The line's LF ends the last word, if nothing else does. */
static bool take_word(struct cursor *line, struct writer *out)
{
	for (;;) {
		uint8_t byte = cursor_u8(line);

		if (byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n')
			return true;
		if (byte == '"' || byte == '\'')
			return take_quoted(line, byte, out);
		writer_u8(out, byte);
	}
}

/* Reads the word twice, as its length comes first. */
static bool rewrite_word(struct cursor *line, struct writer *out)
{
	struct cursor ahead = *line;
	struct writer measure = writer_over(out->data, 0);

	if (!take_word(&ahead, &measure))
		return false;
	encode_header(out, '$', measure.len);
	take_word(line, out);
	writer_text(out, "\r\n");
	return true;
}

bool inline_split(struct bytes line, struct writer *out, uint32_t *count)
{
	struct cursor cursor = cursor_over(line);

	*count = 0;
	while (cursor.rest.len) {
		if (isspace(peek(&cursor, 0)))
			cursor_u8(&cursor);
		else if (rewrite_word(&cursor, out))
			++*count;
		else
			return false;
	}
	return true;
}
