/* A worker's heap rounds sizes up, and shows ASan only whole blocks. The linker sends its callers
 * here, so that what lies past the size asked for is poisoned until its owner asks how much there
 * is. */
#include <sanitizer/asan_interface.h>

#include "base/heap.h"

void *plain_alloc(struct heap *heap, size_t size) __asm__("__real_heap_alloc");
void *guarded_alloc(struct heap *heap, size_t size) __asm__("__wrap_heap_alloc");
size_t plain_size_of(const void *memory) __asm__("__real_heap_size_of");
size_t guarded_size_of(const void *memory) __asm__("__wrap_heap_size_of");

void *guarded_alloc(struct heap *heap, size_t size)
{
	char *memory = plain_alloc(heap, size);
	size_t usable = MAX(size, sizeof(struct list)); /* the heap links a freed block there */

	if (memory)
		ASAN_POISON_MEMORY_REGION(memory + usable, plain_size_of(memory) - usable);
	return memory;
}

size_t guarded_size_of(const void *memory)
{
	size_t size = plain_size_of(memory);

	ASAN_UNPOISON_MEMORY_REGION(memory, size);
	return size;
}
