/* Latency over time, in shaded characters. */
#pragma once

#include <jansson.h>

#include "control/top/screen.h"

/* More intervals than any terminal is wide. */
#define HEAT_MAP_COLUMNS_MAX 500

struct heat_map {
	const json_t
		*history; /* the "latency" of a reading, or null, for each interval up to now */
	const char *kind;
	uint64_t interval_ns;
};

/* Takes just `lines` lines, of which the last is the time axis. There must be two or more. */
void heat_map_draw(struct screen *screen, const struct heat_map *map, int lines);
