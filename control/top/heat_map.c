#include "control/top/heat_map.h"

#include "base/units.h"
#include "control/top/reading.h"

#define LABEL_COLUMNS 14
#define MARK_COLUMNS 8
#define COLUMNS_PER_TICK 15

/* Buckets, from `first` up to but not including `end`. */
struct band {
	size_t first, end;
};

struct plot {
	const struct heat_map *map;
	int width;
	const json_t *bounds;
};

/* NULL where nothing is known. */
static const json_t *latency_in(const struct plot *plot, int column)
{
	size_t age = (size_t)(plot->width - column), size = json_array_size(plot->map->history);

	return age <= size ? json_array_get(plot->map->history, size - age) : NULL;
}

static const json_t *histogram_in(const struct plot *plot, int column)
{
	return json_object_get(latency_in(plot, column), plot->map->kind);
}

static double count_in(const json_t *histogram, struct band band)
{
	double count = 0;

	for (size_t i = band.first; i < band.end; i++)
		count += real_in(json_object_get(histogram, "buckets"), i);
	return count;
}

static struct band buckets_in_use(const struct plot *plot)
{
	struct band used = { .first = SIZE_MAX };

	for (int column = 0; column < plot->width; column++) {
		const json_t *buckets = json_object_get(histogram_in(plot, column), "buckets");

		for (size_t i = 0; i < json_array_size(buckets); i++)
			if (real_in(buckets, i) > 0)
				used = (struct band){ MIN(used.first, i), MAX(used.end, i + 1) };
	}
	return used.end ? used : (struct band){ 0, 1 };
}

/* Logarithmic, so that the tail shows: a shade for each of 30%, 5% and 1%, and one for less. */
static int shade_of(const json_t *histogram, struct band band)
{
	double count = count_in(histogram, band), all = real_at(histogram, "count");

	return count > 0 ? 1 + (count >= 0.01 * all) + (count >= 0.05 * all) + (count >= 0.3 * all)
			 : 0;
}

static void mark_percentile(struct screen *screen, const json_t *histogram, struct band band,
			    int percent)
{
	double rank = real_at(histogram, "count") * percent / 100;
	double below = count_in(histogram, (struct band){ 0, band.first });

	if (rank > below && rank <= below + count_in(histogram, band))
		screen_print(screen, STYLE_BOLD, " p%d", percent);
}

/* A row is named for the longest time in it. */
static void draw_row(struct screen *screen, const struct plot *plot, struct band band)
{
	size_t bound_count = json_array_size(plot->bounds);
	const json_t *latest = histogram_in(plot, plot->width - 1);

	if (band.end <= bound_count)
		screen_print(screen, STYLE_FAINT, "%9s us |",
			     units_count_text((uint64_t)real_in(plot->bounds, band.end - 1)).text);
	else
		screen_print(screen, STYLE_FAINT, "%12s |",
			     bound_count && band.first <= bound_count ? "longer" : "");
	for (int column = 0; column < plot->width; column++)
		screen_shade(screen, shade_of(histogram_in(plot, column), band));
	mark_percentile(screen, latest, band, 50);
	mark_percentile(screen, latest, band, 99);
	screen_end_line(screen);
}

static void draw_time_axis(struct screen *screen, const struct plot *plot)
{
	int now = LABEL_COLUMNS + plot->width - 1;

	for (int age = (plot->width - 1) / COLUMNS_PER_TICK * COLUMNS_PER_TICK; age > 0;
	     age -= COLUMNS_PER_TICK) {
		screen_skip_to(screen, now - age - 1);
		screen_print(screen, STYLE_FAINT, "-%s",
			     units_time_text((uint64_t)age * plot->map->interval_ns).text);
	}
	screen_skip_to(screen, now - 1);
	screen_print(screen, STYLE_FAINT, "now");
	screen_end_line(screen);
}

void heat_map_draw(struct screen *screen, const struct heat_map *map, int lines)
{
	int width = MAX(screen->columns - LABEL_COLUMNS - MARK_COLUMNS, 1);
	struct plot plot = { .map = map, .width = MIN(width, HEAT_MAP_COLUMNS_MAX) };
	struct band used = buckets_in_use(&plot);
	size_t rows = (size_t)lines - 1, step = howmany(used.end - used.first, rows);
	size_t spare = rows * step - (used.end - used.first);
	size_t first = used.first - MIN(used.first, spare / 2);

	for (int column = 0; column < plot.width && !plot.bounds; column++)
		plot.bounds = json_object_get(latency_in(&plot, column), "bounds_us");
	for (size_t row = rows; row > 0; row--)
		draw_row(screen, &plot,
			 (struct band){ first + (row - 1) * step, first + row * step });
	draw_time_axis(screen, &plot);
}
