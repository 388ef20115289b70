/* The busiest rooms and the drops: side by side where there is room, and else one above the other.
 */
#pragma once

#include <jansson.h>

#include "control/top/screen.h"

/* Takes what is left of the screen, at most. */
void tables_draw(struct screen *screen, const json_t *reading);
