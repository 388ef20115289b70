/* A group of receive buffers that the kernel picks from, so that an idle socket holds none. Past
 * its first page, each is touched on use.
 *
 * The kernel uses what it has in rotation, and a long rotation misses the cache every time. So
 * buffers are set aside while few are taken at once, and all come back when it runs out.
 *
 * Ownership: a completion lends a buffer, which must be recycled before the turn ends.
 */
#pragma once

#include "uring/ring.h"

struct buffers {
	struct io_uring_buf_ring *free; /* the start of the mapping, or NULL */
	uint8_t *memory;
	uint16_t *aside; /* a stack of ids */
	size_t mapped_bytes;
	uint32_t count, size, aside_count;
	uint32_t depth; /* how many should be in rotation */
	uint32_t burst; /* recycled since buffers_end_burst() */
	uint32_t reviewed, largest_burst; /* since the depth was last reviewed */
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
/* After each run of completions, for a group that should set buffers aside. */
void buffers_end_burst(struct buffers *buffers);
/* For when the kernel found none. Returns false if none had been set aside. */
bool buffers_offer_all(struct buffers *buffers);
