/* A worker's allocator for objects of any size, in place of malloc.
 *
 * It is a buddy allocator over segments of address space that are touched on use. Sizes round up
 * to a power of two, freed neighbours merge, and a segment that empties goes back to the system.
 *
 * Threading: a heap belongs to one thread. Memory may be freed through any heap, and finds its
 * way home without a lock.
 */
#pragma once

#include <stdatomic.h>

#include "base/list.h"

#define HEAP_ORDERS 24

struct heap_link;

struct heap {
	struct list free[HEAP_ORDERS]; /* by the logarithm of their size */
	struct heap_link *cached[HEAP_ORDERS]; /* lately freed, and not yet merged */
	size_t cached_bytes[HEAP_ORDERS];
	struct list segments;
	unsigned empty_segments;
	size_t used_bytes;
	_Alignas(CACHE_LINE) struct heap_link *_Atomic returned; /* freed by other threads */
};

void heap_init(struct heap *heap);
/* Releases everything at once, whether or not it was freed. */
void heap_destroy(struct heap *heap);

/* Aligned to a cache line and not zeroed. NULL when the system has no more. */
void *heap_alloc(struct heap *heap, size_t size);
/* `heap` is the calling thread's own. Harmless on NULL. */
void heap_free(struct heap *heap, void *memory);

/* How much an allocation really occupies, all of which its owner may use. */
size_t heap_size_of(const void *memory);

/* Takes back what other threads have freed. */
void heap_collect(struct heap *heap);
