#include "uring/buffers.h"

#include <errno.h>
#include <sys/mman.h>

/* AMD's Zen 3 copies 25 times slower to a place that is less than 32 bytes further into its page,
 * as a large block's data is from the start of one. So the buffers begin further in than that. */
#define SKEW_BYTES CACHE_LINE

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
	size_t bytes = list_bytes + (size_t)count * size;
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
		.mapped_bytes = bytes,
		.count = count,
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
	if (completion->flags & IORING_CQE_F_BUFFER)
		give(buffers, (uint16_t)(completion->flags >> IORING_CQE_BUFFER_SHIFT));
}
