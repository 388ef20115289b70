#include "uring/buffers.h"

#include <errno.h>
#include <sys/mman.h>

/* AMD's Zen 3 copies 25 times slower to a place that is less than 32 bytes further into its page,
 * as a large block's data is from the start of one. So the buffers begin further in than that. */
#define SKEW_BYTES CACHE_LINE

#define DEPTH_MIN 16
#define DEPTH_PER_BURST 4
#define BUFFERS_PER_REVIEW 256

static void give(struct buffers *buffers, uint16_t id)
{
	io_uring_buf_ring_add(buffers->free, buffers->memory + (size_t)id * buffers->size,
			      buffers->size, id, io_uring_buf_ring_mask(buffers->count), 0);
	io_uring_buf_ring_advance(buffers->free, 1);
}

int buffers_open(struct buffers *buffers, struct ring *ring, uint16_t group, uint32_t count,
		 uint32_t size)
{
	size_t list_bytes = roundup(count * sizeof(struct io_uring_buf), CACHE_LINE) + SKEW_BYTES;
	size_t aside_at = roundup(list_bytes + (size_t)count * size, sizeof(uint16_t));
	size_t bytes = aside_at + count * sizeof(uint16_t);
	void *mapping =
		mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct io_uring_buf_reg registration = {
		.ring_addr = (uintptr_t)mapping,
		.ring_entries = count,
		.bgid = group,
	};

	if (mapping == MAP_FAILED)
		return -errno;
	/* With huge pages, a few small messages would make all of it resident. */
	madvise(mapping, bytes, MADV_NOHUGEPAGE);
	*buffers = (struct buffers){
		.free = mapping,
		.memory = (uint8_t *)mapping + list_bytes,
		.aside = (void *)((uint8_t *)mapping + aside_at),
		.mapped_bytes = bytes,
		.count = count,
		.depth = count,
		.size = size,
		.group = group,
	};
	for (uint32_t id = 0; id < count; id++) {
		/* The kernel uses them in rotation, so even a trickle reaches every first page.
		 * Touching those now keeps the page faults away from the first messages. */
		buffers->memory[(size_t)id * size] = 0;
		give(buffers, (uint16_t)id);
	}
	return io_uring_register_buf_ring(&ring->io, &registration, 0);
}

void buffers_close(struct buffers *buffers)
{
	if (buffers->free)
		munmap(buffers->free, buffers->mapped_bytes);
}

void buffers_recycle(struct buffers *buffers, const struct completion *completion)
{
	uint16_t id = (uint16_t)(completion->flags >> IORING_CQE_BUFFER_SHIFT);

	if (!(completion->flags & IORING_CQE_F_BUFFER))
		return;
	buffers->burst++;
	if (buffers->count - buffers->aside_count > buffers->depth)
		buffers->aside[buffers->aside_count++] = id;
	else
		give(buffers, id);
}

static void set_depth(struct buffers *buffers, uint32_t depth)
{
	buffers->depth = MIN(depth, buffers->count);
	buffers->reviewed = buffers->largest_burst = 0;
	while (buffers->count - buffers->aside_count < buffers->depth)
		give(buffers, buffers->aside[--buffers->aside_count]);
}

/* The depth rises at once, and falls by half at a time. */
void buffers_end_burst(struct buffers *buffers)
{
	uint32_t needed;

	if (!buffers->burst)
		return;
	buffers->largest_burst = MAX(buffers->largest_burst, buffers->burst);
	buffers->reviewed += buffers->burst;
	buffers->burst = 0;
	needed = MAX(DEPTH_PER_BURST * buffers->largest_burst, DEPTH_MIN);
	if (needed > buffers->depth || buffers->reviewed >= BUFFERS_PER_REVIEW)
		set_depth(buffers, MAX(needed, buffers->depth / 2));
}

bool buffers_offer_all(struct buffers *buffers)
{
	bool had_more = buffers->aside_count > 0;

	set_depth(buffers, buffers->count);
	return had_more;
}
