#include "control/top/view.h"

#include "control/top/reading.h"
#include "control/top/tables.h"
#include "control/top/words.h"
#include "control/yodelctl/fields.h"

#define FIGURE_COLUMNS 26
#define WORKER_COLUMNS 26
#define BAR_COLUMNS 10
#define HEAT_MAP_LINES_MIN 4
#define HEAT_MAP_LINES_MAX 21

static void draw_state(struct screen *screen, const struct view *view)
{
	if (view->failure)
		screen_print(screen, STYLE_BAD, "no answer");
	else if (json_is_true(json_object_get(view->reading, "draining")))
		screen_print(screen, STYLE_WARNING, "draining");
	else
		screen_print(screen, STYLE_GOOD, view->reading ? "live" : "measuring");
}

static void draw_title(struct screen *screen, const struct view *view)
{
	const json_t *reading = view->reading;
	uint64_t uptime_s = number_at(reading, "uptime_us") * NS_PER_US / NS_PER_S;

	screen_print(screen, STYLE_BOLD, "Yodel  ");
	draw_state(screen, view);
	if (reading) {
		screen_print(screen, STYLE_BOLD, "  %s", text_at(reading, "mode"));
		screen_print(screen, STYLE_PLAIN, "  %s  up %s", text_at(reading, "version"),
			     units_time_rounded(uptime_s * NS_PER_S).text);
	}
	screen_print(screen, STYLE_FAINT, "   q quits, l picks the latency");
	screen_end_line(screen);
	if (view->failure)
		screen_print(screen, STYLE_BAD, "%s", view->failure);
	else if (view->restarted_at)
		screen_print(screen, STYLE_WARNING,
			     "yodeld restarted at %s, and its counters began again",
			     view->restarted_at);
	screen_end_line(screen);
}

/* Cells of one width flow over as many lines as they need. */
static void start_cell(struct screen *screen, int width)
{
	if (screen->column && roundup(screen->column, width) + width > screen->columns)
		screen_end_line(screen);
	screen_skip_to(screen, roundup(screen->column, width));
}

static void draw_figure(struct screen *screen, const char *label, const char *figure)
{
	start_cell(screen, FIGURE_COLUMNS);
	screen_print(screen, STYLE_PLAIN, "%-12s", label);
	screen_print(screen, STYLE_BOLD, "%11s", figure);
}

static void draw_figures(struct screen *screen, const json_t *reading)
{
	double sent = real_at(json_object_get(reading, "rates"), "stream_bytes_out");

	draw_figure(screen, "published/s", words_counter_rate(reading, "messages_published").text);
	draw_figure(screen, "delivered/s", words_counter_rate(reading, "messages_delivered").text);
	draw_figure(screen, "datagrams/s", words_counter_rate(reading, "datagrams_in").text);
	draw_figure(screen, "sent bytes/s", units_size_rounded((uint64_t)sent).text);
	draw_figure(screen, "connections", count_at(reading, "connections").text);
	draw_figure(screen, "drops/s", words_drop_rate(reading).text);
	screen_end_line(screen);
}

/* Work is solid, and spinning pale. */
static void draw_worker(struct screen *screen, size_t index, const json_t *worker)
{
	double busy = real_at(worker, "busy"), awake = busy + real_at(worker, "spinning");

	screen_print(screen, STYLE_PLAIN, "w%-3zu[", index);
	for (int i = 0; i < BAR_COLUMNS; i++) {
		double middle = (i + 0.5) / BAR_COLUMNS;

		screen_shade(screen, middle < busy ? SCREEN_SHADES : middle < awake);
	}
	screen_print(screen, STYLE_PLAIN, "]");
	if (json_is_true(json_object_get(worker, "stuck")))
		screen_print(screen, STYLE_BAD, "%7s", "stuck");
	else
		screen_print(screen, STYLE_BOLD, "%6.1f%%", busy * 100);
}

/* They get a quarter of the screen at most. */
static void draw_workers(struct screen *screen, const json_t *workers)
{
	size_t room = (size_t)(MAX(screen->rows / 4, 1) * MAX(screen->columns / WORKER_COLUMNS, 1));
	size_t count = json_array_size(workers), shown = count > room ? room - 1 : count;

	for (size_t i = 0; i < shown; i++) {
		start_cell(screen, WORKER_COLUMNS);
		draw_worker(screen, i, json_array_get(workers, i));
	}
	if (shown < count) {
		start_cell(screen, WORKER_COLUMNS);
		screen_print(screen, STYLE_FAINT, "%zu more workers", count - shown);
	}
	screen_end_line(screen);
}

static void draw_latency(struct screen *screen, const struct view *view)
{
	const char *kind = view->heat_map.kind;
	int lines = MIN((screen->rows - screen->row) / 2, HEAT_MAP_LINES_MAX);

	screen_print(screen, STYLE_BOLD, "%s latency", kind);
	screen_print(screen, STYLE_PLAIN, "  p50 %s us  p99 %s us",
		     words_percentile(view->reading, kind, "p50_us").text,
		     words_percentile(view->reading, kind, "p99_us").text);
	screen_end_line(screen);
	if (lines >= HEAT_MAP_LINES_MIN)
		heat_map_draw(screen, &view->heat_map, lines);
}

void view_draw(const struct view *view)
{
	struct screen screen = screen_begin();

	draw_title(&screen, view);
	if (view->reading) {
		draw_figures(&screen, view->reading);
		draw_workers(&screen, json_object_get(view->reading, "workers"));
		screen_end_line(&screen);
	}
	draw_latency(&screen, view);
	screen_end_line(&screen);
	if (view->reading)
		tables_draw(&screen, view->reading);
	screen_end(&screen);
}
