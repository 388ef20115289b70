/* Splits standard input into lines, as people save them: with LF or CRLF, with or without a byte
 * order mark, and with or without a newline after the last. A zeroed reader is ready. */
#pragma once

#include "base/bytes.h"
#include "base/macros.h"

struct line {
	uint64_t number; /* from 1 */
	struct bytes text; /* without its ending; lasts until the next lines_read() */
	bool is_overlong; /* it did not fit the buffer, and `text` is only its end */
};

struct lines {
	uint64_t taken; /* how many lines */
	size_t start, end; /* of what is not yet taken */
	bool is_overlong; /* the present line */
	bool at_end; /* of the input */
	uint8_t buffer[64 * KIB];
};

/* Reads once, when lines_peek() has no line to give. Returns 0 or a negative errno. */
int lines_read(struct lines *lines, int fd);

/* Gives the next line, if it is whole, and goes on giving it until lines_take(). */
bool lines_peek(const struct lines *lines, struct line *line);
void lines_take(struct lines *lines);

static inline bool lines_are_over(const struct lines *lines)
{
	return lines->at_end && lines->start == lines->end && !lines->is_overlong;
}
