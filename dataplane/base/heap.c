#include "base/heap.h"

#include <sys/mman.h>

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h> /* whose macros do nothing in an ordinary build */
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)0)
#endif

/* A block of order n is 2^n bytes, and aligned to that. */
#define MIN_ORDER 6
#define MAX_CACHED_ORDER 16
#define HEADER_ORDER 18
#define MAX_ORDER 22
#define SEGMENT_ORDER 23

#define SIZE_OF_ORDER(order) ((size_t)1 << (order))
#define SEGMENT_BYTES SIZE_OF_ORDER(SEGMENT_ORDER)

/* Enough for a fan-out to 16,000 members to take and return its spans with no merging. */
#define CACHE_BYTES_PER_ORDER MIB
/* Keeps a load that hovers at a segment's edge from mapping and unmapping it. */
#define SPARE_SEGMENTS 2

#define TAG_FREE 0x80

/* At the start of each segment, which is aligned so that any block leads to it. Something larger
 * than any block has a segment of its own, as long as it needs. */
struct segment {
	struct heap *heap;
	struct list in_heap;
	size_t mapped_bytes;
	size_t used_bytes;
	size_t outsize_bytes;
	uint8_t tags[SEGMENT_BYTES >>
		     MIN_ORDER]; /* where a block starts: its order, and TAG_FREE */
};

_Static_assert(sizeof(struct segment) <= SIZE_OF_ORDER(HEADER_ORDER), "the header fits");
_Static_assert(MAX_ORDER < HEAP_ORDERS, "each order has a list");

struct heap_link {
	struct heap_link *next;
};

static size_t offset_in_segment(const void *block)
{
	return (uintptr_t)block & (SEGMENT_BYTES - 1);
}

static struct segment *segment_of(const void *block)
{
	return (struct segment *)((const char *)block - offset_in_segment(block));
}

static void *block_at(struct segment *segment, size_t offset)
{
	return (char *)segment + offset;
}

static uint8_t *tag_of(const void *block)
{
	return &segment_of(block)->tags[offset_in_segment(block) >> MIN_ORDER];
}

static struct segment *segment_map(struct heap *heap, size_t size)
{
	char *mapping = mmap(NULL, size + SEGMENT_BYTES, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct segment *segment;
	size_t lead;

	if (mapping == MAP_FAILED)
		return NULL;
	lead = offset_in_segment(mapping) ? SEGMENT_BYTES - offset_in_segment(mapping) : 0;
	if (lead)
		munmap(mapping, lead);
	munmap(mapping + lead + size, SEGMENT_BYTES - lead);

	segment = (struct segment *)(mapping + lead);
	segment->heap = heap;
	segment->mapped_bytes = size;
	list_append(&heap->segments, &segment->in_heap);
	return segment;
}

static void segment_unmap(struct segment *segment)
{
	list_remove(&segment->in_heap);
	ASAN_UNPOISON_MEMORY_REGION(segment, segment->mapped_bytes);
	munmap(segment, segment->mapped_bytes);
}

static void add_free_block(struct heap *heap, void *block, unsigned order)
{
	ASAN_UNPOISON_MEMORY_REGION(block, sizeof(struct list));
	*tag_of(block) = (uint8_t)(order | TAG_FREE);
	list_append(&heap->free[order], block);
}

/* Beside its header, an empty segment is one block of each order, at the offset of its size. */
static bool add_segment(struct heap *heap)
{
	struct segment *segment = segment_map(heap, SEGMENT_BYTES);

	if (!segment)
		return false;
	for (unsigned order = HEADER_ORDER; order <= MAX_ORDER; order++)
		add_free_block(heap, block_at(segment, SIZE_OF_ORDER(order)), order);
	heap->empty_segments++;
	return true;
}

static void retire_segment(struct heap *heap, struct segment *segment)
{
	if (heap->empty_segments < SPARE_SEGMENTS) {
		heap->empty_segments++;
		return;
	}
	for (unsigned order = HEADER_ORDER; order <= MAX_ORDER; order++)
		list_remove(block_at(segment, SIZE_OF_ORDER(order)));
	segment_unmap(segment);
}

/* Splits the smallest free block that is large enough. NULL if there is none. */
static void *split_block(struct heap *heap, unsigned order)
{
	unsigned found = order;
	struct segment *segment;
	struct list *block;

	while (list_is_empty(&heap->free[found]))
		if (++found > MAX_ORDER)
			return NULL;
	block = heap->free[found].prev; /* the last freed, whose pages are the likeliest in use */
	list_remove(block);
	while (found-- > order)
		add_free_block(heap, (char *)block + SIZE_OF_ORDER(found), found);
	*tag_of(block) = (uint8_t)order;

	segment = segment_of(block);
	if (segment->used_bytes == 0)
		heap->empty_segments--;
	segment->used_bytes += SIZE_OF_ORDER(order);
	return block;
}

static void merge_block(struct heap *heap, void *block, unsigned order)
{
	struct segment *segment = segment_of(block);
	size_t offset = offset_in_segment(block);

	segment->used_bytes -= SIZE_OF_ORDER(order);
	/* The header's tag is never free, so this stops short of a whole segment. */
	for (;; order++) {
		void *buddy = block_at(segment, offset ^ SIZE_OF_ORDER(order));

		if (*tag_of(buddy) != (order | TAG_FREE))
			break;
		list_remove(buddy);
		offset &= ~SIZE_OF_ORDER(order);
	}
	add_free_block(heap, block_at(segment, offset), order);
	if (segment->used_bytes == 0)
		retire_segment(heap, segment);
}

static void *take_block(struct heap *heap, unsigned order)
{
	struct heap_link *cached = heap->cached[order];
	void *block;

	if (cached) {
		heap->cached[order] = cached->next;
		heap->cached_bytes[order] -= SIZE_OF_ORDER(order);
		return cached;
	}
	block = split_block(heap, order);
	return block || !add_segment(heap) ? block : split_block(heap, order);
}

static void give_block(struct heap *heap, struct heap_link *block, unsigned order)
{
	ASAN_POISON_MEMORY_REGION(block + 1, SIZE_OF_ORDER(order) - sizeof(*block));
	if (order > MAX_CACHED_ORDER || heap->cached_bytes[order] >= CACHE_BYTES_PER_ORDER) {
		merge_block(heap, block, order);
		return;
	}
	block->next = heap->cached[order];
	heap->cached[order] = block;
	heap->cached_bytes[order] += SIZE_OF_ORDER(order);
}

static void *alloc_outsize(struct heap *heap, size_t size)
{
	const size_t header = SIZE_OF_ORDER(HEADER_ORDER);
	size_t rounded = roundup(size, header);
	struct segment *segment = segment_map(heap, header + rounded);

	if (!segment)
		return NULL;
	segment->outsize_bytes = rounded;
	heap->used_bytes += rounded;
	return block_at(segment, header);
}

static unsigned order_for(size_t size)
{
	return size <= SIZE_OF_ORDER(MIN_ORDER) ? MIN_ORDER
						: 64 - (unsigned)__builtin_clzll(size - 1);
}

void *heap_alloc(struct heap *heap, size_t size)
{
	unsigned order = order_for(size);
	void *block;

	if (order > MAX_ORDER)
		return alloc_outsize(heap, size);
	block = take_block(heap, order);
	if (!block)
		return NULL;
	ASAN_UNPOISON_MEMORY_REGION(block, SIZE_OF_ORDER(order));
	heap->used_bytes += SIZE_OF_ORDER(order);
	return block;
}

size_t heap_size_of(const void *memory)
{
	unsigned order = *tag_of(memory);

	return order ? SIZE_OF_ORDER(order) : segment_of(memory)->outsize_bytes;
}

static void free_own(struct heap *heap, void *memory)
{
	unsigned order = *tag_of(memory);

	heap->used_bytes -= heap_size_of(memory);
	if (order)
		give_block(heap, memory, order);
	else
		segment_unmap(segment_of(memory));
}

static void send_home(struct heap *home, struct heap_link *link)
{
	link->next = atomic_load_explicit(&home->returned, memory_order_relaxed);
	/* The release pairs with the acquire in heap_collect(). */
	while (!atomic_compare_exchange_weak_explicit(&home->returned, &link->next, link,
						      memory_order_release, memory_order_relaxed))
		;
}

void heap_free(struct heap *heap, void *memory)
{
	if (!memory)
		return;
	if (segment_of(memory)->heap == heap)
		free_own(heap, memory);
	else
		send_home(segment_of(memory)->heap, memory);
}

void heap_collect(struct heap *heap)
{
	struct heap_link *link, *next;

	if (!atomic_load_explicit(&heap->returned, memory_order_relaxed))
		return;
	link = atomic_exchange_explicit(&heap->returned, NULL, memory_order_acquire);
	for (; link; link = next) {
		next = link->next;
		free_own(heap, link);
	}
}

void heap_init(struct heap *heap)
{
	*heap = (struct heap){ 0 };
	list_init(&heap->segments);
	for (unsigned order = 0; order < HEAP_ORDERS; order++)
		list_init(&heap->free[order]);
}

void heap_destroy(struct heap *heap)
{
	list_for_each (node, &heap->segments)
		segment_unmap(container_of(node, struct segment, in_heap));
}
