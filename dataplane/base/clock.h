/* The clocks. The core and the codecs never read them: they are told the time. */
#pragma once

#include <time.h>

#include "base/macros.h"

static inline uint64_t clock_now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

/* Seconds since 1970, which can jump. It is one load from the vDSO, as of the kernel's last tick.
 */
static inline int64_t clock_wall_s(void)
{
	return time(NULL);
}

static inline struct timespec clock_timespec(uint64_t ns)
{
	return (struct timespec){ .tv_sec = (time_t)(ns / NS_PER_S),
				  .tv_nsec = (long)(ns % NS_PER_S) };
}
