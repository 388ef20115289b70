/* Waiting for something that the kernel or another process is about to finish. */
#pragma once

#include <stdbool.h>

#include "base/clock.h"

/* A killed daemon's descriptors close in well under a second, and a NIC's link comes up in a few.
 * This leaves room for a loaded machine. */
#define NIC_PATIENCE_NS (10 * NS_PER_S)

static inline uint64_t patience_begin(void)
{
	return clock_now_ns() + NIC_PATIENCE_NS;
}

/* Naps, and tells whether it is worth another look. */
static inline bool patience_lasts(uint64_t deadline_ns)
{
	struct timespec nap = clock_timespec(5 * NS_PER_MS);

	nanosleep(&nap, NULL);
	return clock_now_ns() < deadline_ns;
}
