/* Linked into yodeld-metered, this has each allocation from a worker's heap call malloc first, so
 * that meter_allocations.c can fail it. The heap itself asks the system only once in 8 MiB. */
#include <stdlib.h>

#include "base/heap.h"

void *real_heap_alloc(struct heap *heap, size_t size) __asm__("__real_heap_alloc");
void *metered_heap_alloc(struct heap *heap, size_t size) __asm__("__wrap_heap_alloc");

void *metered_heap_alloc(struct heap *heap, size_t size)
{
	void *volatile probe = malloc(1);

	if (!probe)
		return NULL;
	free(probe);
	return real_heap_alloc(heap, size);
}
