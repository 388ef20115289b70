/* A group of receive buffers that the kernel picks from, so that an idle socket holds none. Past
 * its first page, each is touched on use.
 *
 * Ownership: a completion lends a buffer, which must be recycled before the turn ends.
 */
#pragma once

#include "uring/ring.h"

struct buffers {
	struct io_uring_buf_ring *free; /* the start of the mapping, or NULL */
	uint8_t *memory;
	size_t mapped_bytes;
	uint32_t count, size;
	uint16_t group;
};

/* `count` is a power of two. Returns 0 or -errno, and needs buffers_close() either way. */
int buffers_open(struct buffers *buffers, struct ring *ring, uint16_t group, uint32_t count,
		 uint32_t size);
/* Once no request can pick from them. Harmless on a zeroed group. */
void buffers_close(struct buffers *buffers);

/* Has a prepared receive pick from this group. */
static inline void buffers_offer(const struct buffers *buffers, struct io_uring_sqe *entry)
{
	entry->flags |= IOSQE_BUFFER_SELECT;
	entry->buf_group = buffers->group;
}

/* The buffer that a completion lends, or NULL. */
static inline uint8_t *buffers_lent(const struct buffers *buffers,
				    const struct completion *completion)
{
	if (!(completion->flags & IORING_CQE_F_BUFFER))
		return NULL;
	return buffers->memory +
	       (size_t)(completion->flags >> IORING_CQE_BUFFER_SHIFT) * buffers->size;
}

/* Harmless on a completion that lends none. */
void buffers_recycle(struct buffers *buffers, const struct completion *completion);
