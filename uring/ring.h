/* An io_uring, as the engine uses it: requests that can always be queued, and named completions.
 *
 * Threading: only the thread that opened a ring may use it.
 */
#pragma once

#include <liburing.h>

#include "worker/engine.h"

#define MEMLOCK_REMEDY "raise 'ulimit -l' (LimitMEMLOCK under systemd)"

enum operation {
	OPERATION_NONE, /* a cancel or a close, which completes only if it fails */
	OPERATION_WAKE,
	OPERATION_ACCEPT,
	OPERATION_DATAGRAMS,
	OPERATION_RECEIVE,
	OPERATION_SEND,
	OPERATION_WRITABLE,
	OPERATION_HANG_UP,
	OPERATION_OPEN, /* a step in opening a file */
	OPERATION_FILL, /* a splice from a file to a pipe */
	OPERATION_DRAIN, /* and from the pipe to a socket */
	OPERATION_READ, /* from a file, for TLS to seal */
};

/* A request's user_data. */
union tag {
	struct {
		uint32_t index; /* of a listener, a connection, a file or a conduit */
		uint16_t generation; /* of the connection */
		uint16_t operation;
	};
	uint64_t bits;
};

struct ring {
	struct io_uring io;
	unsigned pending; /* requests whose last completion has not been taken */
};

/* Settles for fewer entries, and logs it, where locked memory is short. */
int ring_open(struct ring *ring, const struct engine_setup *setup, struct error *error);
/* The smallest, to see whether this host allows one. */
int ring_open_least(struct ring *ring, struct error *error);
bool ring_is_disabled_by_sysctl(void);
void ring_close(struct ring *ring);
/* Words the failure of a call that sets a ring up, and returns `rc`. */
int ring_explain(int rc, struct error *error);

/* An entry to prepare and then give to ring_queue(). A full queue is submitted first. */
struct io_uring_sqe *ring_entry(struct ring *ring);
void ring_queue(struct ring *ring, struct io_uring_sqe *entry, union tag tag);
void ring_cancel(struct ring *ring, union tag tag);
/* Closes a descriptor after the requests queued so far have looked it up. A plain close() could
 * let them find another connection under the same number. */
void ring_close_descriptor(struct ring *ring, int fd);

/* Submits what is queued and collects what is ready. With neither, it makes no system call. */
void ring_submit(struct ring *ring);
/* Returns once the kernel has read every queued request, and all that they point at. */
void ring_submit_fully(struct ring *ring);
/* Submits, and blocks until there is a completion or the time is up. It may be NEVER. */
void ring_wait(struct ring *ring, uint64_t timeout_ns);

/* Whether the kernel has results that only ring_submit() will turn into completions. */
static inline bool ring_has_deferred(const struct ring *ring)
{
	return IO_URING_READ_ONCE(*ring->io.sq.kflags) &
	       (IORING_SQ_TASKRUN | IORING_SQ_CQ_OVERFLOW);
}

struct completion {
	union tag tag;
	int result;
	uint32_t flags;
};

static inline bool completion_is_last(const struct completion *completion)
{
	return !(completion->flags & IORING_CQE_F_MORE);
}

/* Takes the oldest completion, of which io_uring_cq_ready() must have shown there is one. */
static inline struct completion ring_take(struct ring *ring)
{
	const struct io_uring_cq *queue = &ring->io.cq;
	const struct io_uring_cqe *entry = &queue->cqes[*queue->khead & queue->ring_mask];
	struct completion completion = {
		.tag.bits = entry->user_data,
		.result = entry->res,
		.flags = entry->flags,
	};

	io_uring_cq_advance(&ring->io, 1);
	if (completion.tag.operation != OPERATION_NONE && completion_is_last(&completion))
		ring->pending--;
	return completion;
}
