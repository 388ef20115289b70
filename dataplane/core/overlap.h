/* Finds the sessions that one batch reaches in several ways: by its room and a pattern, or by
 * several patterns. */
#pragma once

#include "core/audience.h"

/* Moves their members to the first seats of each audience in the list, and counts them in its
 * `overlapping`, which starts at 0. Returns whether there are any. */
bool overlap_find(struct audience *reached);
