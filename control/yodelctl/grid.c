#include "control/yodelctl/grid.h"

#include <stdio.h>
#include <string.h>

#include "control/yodelctl/fields.h"

static const char *cell_text(const struct column *column, const json_t *row,
			     struct units_text *spare)
{
	const json_t *value = json_object_get(row, column->field);

	if (!value || json_is_null(value))
		return "-";
	if (column->kind == CELL_SWITCH)
		return json_is_true(value) ? "yes" : "no";
	if (column->kind == CELL_TEXT || column->kind == CELL_DIGITS)
		return text_at(row, column->field);
	*spare = column->kind == CELL_SIZE ? size_at(row, column->field)
					   : count_at(row, column->field);
	return spare->text;
}

/* Returns whether any column has widened. */
static bool measure(struct grid *grid, const json_t *rows)
{
	bool has_widened = false;

	for (size_t i = 0; grid->columns[i + 1].heading; i++) {
		const struct column *column = &grid->columns[i];
		int width = (int)strlen(column->heading);
		struct units_text spare;

		for (size_t at = 0; at < json_array_size(rows); at++)
			width = MAX(width, (int)strlen(cell_text(column, json_array_get(rows, at),
								 &spare)));
		has_widened |= width > grid->widths[i];
		grid->widths[i] = MAX(width, grid->widths[i]);
	}
	return has_widened;
}

/* With no row, the headings. */
static void print_line(const struct grid *grid, const json_t *row)
{
	for (size_t i = 0; grid->columns[i].heading; i++) {
		const struct column *column = &grid->columns[i];
		bool is_number = column->kind != CELL_TEXT && column->kind != CELL_SWITCH;
		struct units_text spare;

		printf("%s%*s", i ? "  " : "", is_number ? grid->widths[i] : -grid->widths[i],
		       row ? cell_text(column, row, &spare) : column->heading);
	}
	putchar('\n');
}

void grid_print(struct grid *grid, const json_t *rows)
{
	if (json_array_size(rows) && measure(grid, rows))
		print_line(grid, NULL);
	for (size_t i = 0; i < json_array_size(rows); i++)
		print_line(grid, json_array_get(rows, i));
}
