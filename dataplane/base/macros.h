/* The few macros and units that every part uses. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/param.h> /* MIN and MAX */

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define container_of(pointer, type, field) \
	((type *)(void *)((char *)(pointer)-offsetof(type, field)))

#define UNUSED __attribute__((unused))
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

#define CACHE_LINE 64

#define KIB UINT64_C(1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS (1000 * NS_PER_US)
#define NS_PER_S (1000 * NS_PER_MS)

/* The time of something that is not due. */
#define NEVER UINT64_MAX

/* Every program exits 0 on success, 1 on failure, and this on a wrong call or configuration. */
#define EXIT_USAGE 2
