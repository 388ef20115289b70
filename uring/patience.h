/* Waiting for an address that a process which has just ended still holds. The kernel takes some
 * 50 ms to release a killed process's rings, and the listeners with them. */
#pragma once

#include <stdbool.h>

#include "base/clock.h"

#define PATIENCE_FIRST_NS (5 * NS_PER_MS)
#define PATIENCE_TRIES 8 /* doubling each time, 1.3 s in all */

/* Sleeps before another try, or returns false when there have been enough. Start `tries` at 0. */
static inline bool patience_wait(unsigned *tries)
{
	struct timespec pause = clock_timespec(PATIENCE_FIRST_NS << *tries);

	if ((*tries)++ == PATIENCE_TRIES)
		return false;
	nanosleep(&pause, NULL);
	return true;
}
