/* Makes any bytes safe to show as part of one line on a terminal. */
#pragma once

#include "base/writer.h"

/* The most bytes that one byte can become. */
#define ESCAPE_GROWTH 4

/* Copies printable UTF-8 as it is. Every other byte becomes \n, \r, \t or \xNN: control
 * characters, line separators, overrides of the text's direction, and whatever is not UTF-8. */
void escape_text(struct writer *out, struct bytes text);

/* Whether escape_text() would leave `text` as it is. */
bool escape_is_plain(struct bytes text);
