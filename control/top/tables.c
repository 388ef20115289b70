#include "control/top/tables.h"

#include "control/top/reading.h"
#include "control/top/words.h"
#include "control/yodelctl/fields.h"

#define FIGURE_COLUMNS 9
#define TABLE_COLUMNS_MIN 38
#define TABLE_COLUMNS_MAX 64
#define GAP_COLUMNS 2

struct table {
	const char *member, *titles[3], *count, *rate;
};

static const struct table rooms = {
	"busiest_rooms", { "ROOM", "MEMBERS", "MSGS/S" }, "members", "messages_per_second"
};
static const struct table drops = {
	"drops", { "DROPS", "IN ALL", "DROPS/S" }, "total", "per_second"
};

/* The figures are whole, and the name gets what they leave. */
static void draw_cells(struct screen *screen, enum style style, int width, const char *const *cells)
{
	int first = MAX((int)strlen(cells[1]) + 1, FIGURE_COLUMNS);
	int second = MAX((int)strlen(cells[2]) + 1, FIGURE_COLUMNS);

	screen_field(screen, style, width - first - second, cells[0]);
	screen_print(screen, style, "%*s%*s", first, cells[1], second, cells[2]);
}

static size_t line_count(const json_t *reading, const struct table *table)
{
	return 1 + json_array_size(json_object_get(reading, table->member));
}

/* Line 0 has the titles. */
static void draw_line(struct screen *screen, const json_t *reading, const struct table *table,
		      size_t line, int width)
{
	const json_t *item = json_array_get(json_object_get(reading, table->member), line - 1);

	if (line == 0)
		draw_cells(screen, STYLE_BOLD, width, table->titles);
	else if (item)
		draw_cells(screen, STYLE_PLAIN, width,
			   (const char *[]){ table == &rooms ? words_room(item).text
							     : text_at(item, "reason"),
					     count_at(item, table->count).text,
					     words_rate(real_at(item, table->rate)).text });
}

static void draw_beside(struct screen *screen, const json_t *reading, int width)
{
	size_t lines = MAX(line_count(reading, &rooms), line_count(reading, &drops));

	for (size_t line = 0; line < lines; line++) {
		draw_line(screen, reading, &rooms, line, width);
		screen_skip_to(screen, width + GAP_COLUMNS);
		draw_line(screen, reading, &drops, line, width);
		screen_end_line(screen);
	}
}

static void draw_alone(struct screen *screen, const json_t *reading, const struct table *table,
		       int end_row)
{
	for (size_t line = 0; line < line_count(reading, table) && screen->row < end_row; line++) {
		draw_line(screen, reading, table, line, screen->columns);
		screen_end_line(screen);
	}
}

void tables_draw(struct screen *screen, const json_t *reading)
{
	int half = (screen->columns - GAP_COLUMNS) / 2;

	if (half >= TABLE_COLUMNS_MIN) {
		draw_beside(screen, reading, MIN(half, TABLE_COLUMNS_MAX));
		return;
	}
	draw_alone(screen, reading, &rooms, (screen->row + screen->rows + 1) / 2);
	draw_alone(screen, reading, &drops, screen->rows);
}
