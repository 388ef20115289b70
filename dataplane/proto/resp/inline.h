/* Inline commands: a line of words as a person types them, with Redis's quoting. */
#pragma once

#include "base/writer.h"

/* The words take at most this many times the bytes of their line, its end included. */
#define INLINE_GROWTH 4

/* Writes the words of a line that ends in LF as bulk strings, and counts them. Returns false if
 * its quotes are unbalanced. */
bool inline_split(struct bytes line, struct writer *out, uint32_t *count);
