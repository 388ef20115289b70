/* A table for people, with a row for each object of an array. */
#pragma once

#include <jansson.h>

#define GRID_COLUMNS_MAX 10

enum cell_kind {
	CELL_TEXT,
	CELL_DIGITS, /* a number in a string */
	CELL_COUNT,
	CELL_SIZE,
	CELL_SWITCH,
};

/* Only the last may hold users' text, whose width on a terminal cannot be known. */
struct column {
	const char *heading; /* NULL after the last */
	const char *field;
	enum cell_kind kind;
};

/* Set only `columns`. */
struct grid {
	const struct column *columns;
	int widths[GRID_COLUMNS_MAX];
};

/* It may be called again with more rows. The headings come again if a column has to widen. */
void grid_print(struct grid *grid, const json_t *rows);
