#include "uring/ring.h"

#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/log.h"

#define ENTRIES_MIN 8
/* A multishot request completes many times. */
#define COMPLETIONS_PER_ENTRY 4
#define BYTES_PER_ENTRY \
	(sizeof(struct io_uring_sqe) + COMPLETIONS_PER_ENTRY * sizeof(struct io_uring_cqe))
#define SQPOLL_IDLE_MS 10

bool ring_is_disabled_by_sysctl(void)
{
	FILE *file = fopen("/proc/sys/kernel/io_uring_disabled", "re");
	bool disabled = file && fgetc(file) != '0';

	if (file)
		fclose(file);
	return disabled;
}

static const char *cause_and_remedy(int cause)
{
	if (cause == EPERM && ring_is_disabled_by_sysctl())
		return "the sysctl kernel.io_uring_disabled forbids it; set that to 0";
	switch (cause) {
	case EPERM:
	case EACCES:
		return "a seccomp profile or a security module blocks it; allow io_uring_setup, "
		       "io_uring_enter and io_uring_register";
	case ENOSYS:
		return "a seccomp profile hides it, or the kernel was built without it; allow "
		       "io_uring_setup, io_uring_enter and io_uring_register";
	case EINVAL:
		return "the kernel is too old; use Linux 6.1 or later";
	case ENOMEM:
		return "there is too little memory, or too little may be locked; " MEMLOCK_REMEDY;
	default:
		return "the kernel refused; check 'ulimit -a'";
	}
}

int ring_explain(int rc, struct error *error)
{
	return error_set(error, rc, "io_uring is unavailable (%s): %s, or set server.mode = epoll",
			 strerror(-rc), cause_and_remedy(-rc));
}

/* Some kernels count rings as locked memory for all but root. Together they keep to half of the
 * limit, or the first workers would leave nothing for the last, nor for their buffer rings. */
static unsigned affordable_entries(unsigned entries, unsigned workers)
{
	struct rlimit limit;

	if (geteuid() == 0 || getrlimit(RLIMIT_MEMLOCK, &limit))
		return entries;
	while (entries > ENTRIES_MIN && entries * BYTES_PER_ENTRY > limit.rlim_cur / 2 / workers)
		entries /= 2;
	return entries;
}

static int create(struct ring *ring, unsigned entries, bool sqpoll)
{
	struct io_uring_params params = {
		.flags = IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_SUBMIT_ALL |
			 IORING_SETUP_CQSIZE | IORING_SETUP_CLAMP,
		.cq_entries = entries * COMPLETIONS_PER_ENTRY,
		.sq_thread_idle = SQPOLL_IDLE_MS,
	};

	/* Deferred, the kernel's share of the work never interrupts a turn, and a flag in shared
	 * memory says when there is some. */
	params.flags |= sqpoll ? IORING_SETUP_SQPOLL
			       : IORING_SETUP_DEFER_TASKRUN | IORING_SETUP_TASKRUN_FLAG;
	return io_uring_queue_init_params(entries, &ring->io, &params);
}

/* A sandbox may allow a ring to be made and not used, so this tries the other two calls. The
 * registered descriptor also spares every later call a look-up. */
static int try_out(struct ring *ring)
{
	int rc = io_uring_register_ring_fd(&ring->io);

	if (rc >= 0)
		rc = io_uring_get_events(&ring->io);
	if (rc < 0)
		ring_close(ring);
	return MIN(rc, 0);
}

int ring_open(struct ring *ring, const struct engine_setup *setup, struct error *error)
{
	unsigned wanted = (unsigned)setup->options->entries;
	unsigned entries = affordable_entries(wanted, setup->shard->hub->shard_count);
	int rc;

	while ((rc = create(ring, entries, setup->options->sqpoll)) == -ENOMEM &&
	       entries > ENTRIES_MIN)
		entries /= 2;
	if (!rc)
		rc = try_out(ring);
	if (rc)
		return ring_explain(rc, error);
	if (entries < wanted)
		log_warning("worker %u: its io_uring has %u entries instead of %u, because little "
			    "memory may be locked; " MEMLOCK_REMEDY ", or lower uring.entries",
			    setup->shard->index, entries, wanted);
	ring->pending = 0;
	return 0;
}

int ring_open_least(struct ring *ring, struct error *error)
{
	int rc = create(ring, ENTRIES_MIN, false);

	if (!rc)
		rc = try_out(ring);
	return rc ? ring_explain(rc, error) : 0;
}

void ring_close(struct ring *ring)
{
	io_uring_queue_exit(&ring->io);
}

/* Any other failure means that completions were lost, or that we misused the ring. To go on
 * would be to leave clients hanging with nobody told. */
static void check_entered(int rc)
{
	if (rc >= 0 || rc == -EINTR || rc == -ETIME || rc == -EAGAIN || rc == -EBUSY)
		return;
	log_error("io_uring_enter: %s", strerror(-rc));
	abort();
}

void ring_submit(struct ring *ring)
{
	if (ring->io.flags & IORING_SETUP_SQPOLL)
		check_entered(io_uring_submit(&ring->io));
	else if (io_uring_sq_ready(&ring->io) || ring_has_deferred(ring))
		check_entered(io_uring_submit_and_get_events(&ring->io));
}

void ring_submit_fully(struct ring *ring)
{
	/* Only SQPOLL's thread makes this wait, and it may need our core. */
	for (ring_submit(ring); io_uring_sq_ready(&ring->io); ring_submit(ring))
		sched_yield();
}

void ring_wait(struct ring *ring, uint64_t timeout_ns)
{
	struct __kernel_timespec timeout = {
		.tv_sec = (int64_t)(timeout_ns / NS_PER_S),
		.tv_nsec = (int64_t)(timeout_ns % NS_PER_S),
	};
	struct io_uring_cqe *first;

	check_entered(io_uring_submit_and_wait_timeout(
		&ring->io, &first, 1, timeout_ns == NEVER ? NULL : &timeout, NULL));
}

struct io_uring_sqe *ring_entry(struct ring *ring)
{
	if (!io_uring_sq_space_left(&ring->io))
		ring_submit_fully(ring);
	return io_uring_get_sqe(&ring->io);
}

void ring_queue(struct ring *ring, struct io_uring_sqe *entry, union tag tag)
{
	io_uring_sqe_set_data64(entry, tag.bits);
	if (tag.operation == OPERATION_NONE)
		entry->flags |= IOSQE_CQE_SKIP_SUCCESS;
	else
		ring->pending++;
}

void ring_cancel(struct ring *ring, union tag tag)
{
	struct io_uring_sqe *entry = ring_entry(ring);

	io_uring_prep_cancel64(entry, tag.bits, 0);
	ring_queue(ring, entry, (union tag){ .operation = OPERATION_NONE });
}

void ring_close_descriptor(struct ring *ring, int fd)
{
	struct io_uring_sqe *entry = ring_entry(ring);

	io_uring_prep_close(entry, fd);
	ring_queue(ring, entry, (union tag){ .operation = OPERATION_NONE });
}
