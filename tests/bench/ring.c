#include "tests/bench/ring.h"

#include <errno.h>
#include <liburing.h>
#include <stdlib.h>

#include "tests/bench/stream.h"
#include "tests/bench/tape.h"

#define ENTRIES 4096
#define BUFFERS 512
/* The odd line keeps the buffers from sharing a few sets of the cache. */
#define BUFFER_BYTES (16 * KIB + CACHE_LINE)
#define PAGE_BYTES 4096
/* In a request's user_data, beside the connection's address. */
#define IS_SEND 1

struct bench_ring {
	struct io_uring_buf offered[BUFFERS]; /* first, since it must begin a page */
	uint8_t buffers[BUFFERS][BUFFER_BYTES];
	struct io_uring io;
};

static void offer_buffer(struct bench_ring *ring, uint16_t id)
{
	struct io_uring_buf_ring *offered = (void *)ring->offered;

	io_uring_buf_ring_add(offered, ring->buffers[id], BUFFER_BYTES, id, BUFFERS - 1, 0);
	io_uring_buf_ring_advance(offered, 1);
}

static int offer_buffers(struct bench_ring *ring)
{
	struct io_uring_buf_reg registration = { .ring_addr = (uintptr_t)ring->offered,
						 .ring_entries = BUFFERS };

	memset(ring->offered, 0, sizeof(ring->offered));
	for (uint16_t id = 0; id < BUFFERS; id++)
		offer_buffer(ring, id);
	return io_uring_register_buf_ring(&ring->io, &registration, 0);
}

int bench_ring_open(struct bench_ring **opened, struct error *error)
{
	const unsigned flags = IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN;
	struct bench_ring *ring = aligned_alloc(PAGE_BYTES, roundup(sizeof(*ring), PAGE_BYTES));
	int rc = ring ? io_uring_queue_init(ENTRIES, &ring->io, flags) : -ENOMEM;

	if (rc) {
		free(ring);
	} else {
		*opened = ring;
		rc = offer_buffers(ring);
	}
	return rc ? error_set(error, rc, "cannot use --uring: %s", strerror(-rc)) : 0;
}

void bench_ring_close(struct bench_ring *ring)
{
	if (ring)
		io_uring_queue_exit(&ring->io);
	free(ring);
}

static struct io_uring_sqe *next_entry(struct bench_ring *ring)
{
	while (!io_uring_sq_space_left(&ring->io))
		io_uring_submit(&ring->io);
	return io_uring_get_sqe(&ring->io);
}

static void start_receive(struct connection *connection)
{
	struct io_uring_sqe *entry = next_entry(connection->ring);

	io_uring_prep_recv_multishot(entry, stream_of(connection)->fd, NULL, 0, 0);
	io_uring_sqe_set_flags(entry, IOSQE_BUFFER_SELECT);
	io_uring_sqe_set_data(entry, connection);
	entry->buf_group = 0;
}

static void start_send(struct connection *connection)
{
	struct stream_connection *stream = stream_of(connection);
	struct io_uring_sqe *entry = next_entry(connection->ring);

	io_uring_prep_send(entry, stream->fd, stream->unsent.data, stream->unsent.len,
			   MSG_NOSIGNAL);
	io_uring_sqe_set_data(entry, (char *)connection + IS_SEND);
}

static void open_stream(struct connection *connection)
{
	if (!stream_connect(connection))
		return;
	start_receive(connection);
	connection_ready(connection);
}

/* One send at a time, which keeps the stream in order. */
static uint64_t send_run(struct connection *connection, uint64_t first, uint64_t count)
{
	const struct tape *tape = connection->tape;
	struct stream_connection *stream = stream_of(connection);

	if (stream->unsent.len)
		return 0;
	count = MIN(count, tape->run_max);
	stream->unsent = track_run(&tape->sent, tape_place(tape, connection->index, first), count);
	start_send(connection);
	return count;
}

static void complete_send(struct connection *connection, int result)
{
	struct stream_connection *stream = stream_of(connection);

	if (result < 0) {
		connection_fail(connection, "cannot send: %s", strerror(-result));
		return;
	}
	stream->unsent = bytes_after(stream->unsent, (size_t)result);
	if (stream->unsent.len)
		start_send(connection);
}

static void complete_receive(struct connection *connection, int result, uint32_t flags)
{
	uint16_t id = (uint16_t)(flags >> IORING_CQE_BUFFER_SHIFT);

	if (result <= 0 && result != -ENOBUFS) {
		connection_fail(connection, "%s",
				result ? strerror(-result) : "closed by the server");
		return;
	}
	if (result > 0) {
		stream_take(connection, bytes_of(connection->ring->buffers[id], (size_t)result));
		offer_buffer(connection->ring, id);
	}
	if (!(flags & IORING_CQE_F_MORE))
		start_receive(connection);
}

bool bench_ring_turn(struct bench_ring *ring)
{
	return io_uring_submit_and_get_events(&ring->io) > 0 || io_uring_cq_ready(&ring->io);
}

struct connection *bench_ring_complete(struct bench_ring *ring)
{
	struct io_uring_cqe *entry;
	struct connection *connection;
	bool is_send;

	if (!io_uring_peek_batch_cqe(&ring->io, &entry, 1))
		return NULL;
	is_send = entry->user_data & IS_SEND;
	connection = (void *)((char *)io_uring_cqe_get_data(entry) - is_send);
	if (is_send)
		complete_send(connection, entry->res);
	else
		complete_receive(connection, entry->res, entry->flags);
	io_uring_cqe_seen(&ring->io, entry);
	return connection;
}

const struct protocol ring_echo = {
	.workload = WORKLOAD_ECHO,
	.dialect = &bare_dialect,
	.connection_size = sizeof(struct stream_connection),
	.keeps_order = true,
	.open = open_stream,
	.close = stream_close,
	.send = send_run,
};
