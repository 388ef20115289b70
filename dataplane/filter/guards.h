/* The addresses and ports that are Yodel's own, for judging a frame before the kernel has said
 * whose it is. One that is missing here is still guarded, at its socket.
 *
 * Threading: once sorted it never changes, so all workers share one.
 */
#pragma once

#include <stddef.h>

#include "filter/frame.h"

#define GUARDS_MAX 16384

struct guarded {
	struct filter_target target;
	__u32 guard; /* enum guard */
};

struct guards {
	size_t count;
	struct guarded items[];
};

void guards_sort(struct guards *guards);
enum guard guards_find(const struct guards *guards, const struct filter_target *target);
