/* Lays one frame of `top` out, for the terminal's present size. */
#pragma once

#include "control/top/heat_map.h"

struct view {
	const json_t *reading; /* NULL while there is none */
	const char *failure; /* why, if the daemon does not answer */
	const char *restarted_at; /* or NULL */
	struct heat_map heat_map;
};

void view_draw(const struct view *view);
