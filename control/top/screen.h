/* Writes one frame to standard output, line by line. What does not fit is cut off, and any text is
 * safe to give it. */
#pragma once

#include <stdbool.h>

#include "base/macros.h"

struct screen {
	int rows, columns;
	int row, column; /* where the next text goes, from 0 */
	bool has_unicode, has_colour;
};

enum style {
	STYLE_PLAIN,
	STYLE_BOLD,
	STYLE_FAINT,
	STYLE_GOOD,
	STYLE_WARNING,
	STYLE_BAD,
	STYLE_CHART,
};

/* At the terminal's present size, and for the characters of the locale's LC_CTYPE. */
struct screen screen_begin(void);
/* Clears the rest, and flushes. */
void screen_end(struct screen *screen);

void screen_print(struct screen *screen, enum style style, const char *format, ...)
	PRINTF_LIKE(3, 4);
/* Takes just `width` columns. */
void screen_field(struct screen *screen, enum style style, int width, const char *text);
/* One column, from blank at 0 to solid at SCREEN_SHADES. */
#define SCREEN_SHADES 4
void screen_shade(struct screen *screen, int shade);
void screen_skip_to(struct screen *screen, int column);
void screen_end_line(struct screen *screen);
