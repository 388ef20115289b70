/* The socket engine on io_uring: its turn, and its start and end. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/units.h"
#include "uring/busy_poll.h"
#include "uring/engines.h"
#include "uring/uring.h"

/* Recent kernels serve only 20 ready sockets in one call. A turn asks again, up to this many
 * completions, since what arrives in one turn shares one send for each member. */
#define COMPLETION_BURST 256

static const union tag wake_tag = { .operation = OPERATION_WAKE };

static struct uring *uring_of(struct engine *engine)
{
	return container_of(engine, struct uring, sockets.engine);
}

/* Returns whether it was traffic. */
static bool complete(struct uring *uring, const struct completion *completion)
{
	switch (completion->tag.operation) {
	case OPERATION_NONE:
		return false;
	case OPERATION_WAKE:
		uring->awaits_wake = false;
		return false;
	case OPERATION_ACCEPT:
	case OPERATION_DATAGRAMS:
		uring_listener_complete(uring, completion);
		return true;
	case OPERATION_OPEN:
	case OPERATION_FILL:
	case OPERATION_DRAIN:
	case OPERATION_READ:
		uring_file_complete(uring, completion);
		return true;
	default:
		uring_stream_complete(uring, completion);
		return true;
	}
}

static unsigned complete_ready(struct uring *uring)
{
	unsigned traffic = 0;

	if (io_uring_cq_has_overflow(&uring->ring.io))
		shard_count(uring->sockets.shard, uring_overflows, 1);
	for (unsigned left = io_uring_cq_ready(&uring->ring.io); left; left--) {
		struct completion completion = ring_take(&uring->ring);

		traffic += complete(uring, &completion);
	}
	buffers_end_burst(&uring->stream_buffers);
	return traffic;
}

/* The last turn's submission also collected completions, so a busy turn often needs no call. */
static bool uring_poll(struct engine *engine)
{
	struct uring *uring = uring_of(engine);
	unsigned traffic;

	uring->turn++;
	traffic = complete_ready(uring);
	while (traffic < COMPLETION_BURST && ring_has_deferred(&uring->ring)) {
		unsigned more;

		ring_submit(&uring->ring);
		more = complete_ready(uring);
		if (!more)
			break;
		traffic += more;
	}
	return traffic > 0;
}

static void uring_submit(struct engine *engine)
{
	struct uring *uring = uring_of(engine);

	udp_flush(&uring->sockets.sender);
	uring_listeners_watch(uring);
	uring_streams_feed(uring);
	uring_files_feed(uring);
	ring_submit(&uring->ring);
	sockets_shake_hands(&uring->sockets);
}

static void uring_wait(struct engine *engine, uint64_t timeout_ns)
{
	struct uring *uring = uring_of(engine);

	if (uring->first_starved)
		return;
	/* One shot at a time: that is level-triggered, and costs nothing while we are busy. */
	if (!uring->awaits_wake) {
		struct io_uring_sqe *entry = ring_entry(&uring->ring);

		io_uring_prep_poll_add(entry, uring->sockets.wake_fd, POLLIN);
		ring_queue(&uring->ring, entry, wake_tag);
		uring->awaits_wake = true;
	}
	ring_wait(&uring->ring, timeout_ns);
}

/* Closing a ring ends its requests only some time later, and until then they hold the listeners
 * and may write to our buffers. */
static void await_last_completions(struct ring *ring)
{
	ring_submit_fully(ring);
	while (ring->pending) {
		ring_wait(ring, NEVER);
		while (io_uring_cq_ready(&ring->io)) {
			struct completion completion = ring_take(ring);

			if (completion.tag.operation == OPERATION_ACCEPT && completion.result >= 0)
				close(completion.result);
		}
	}
}

static void close_ring(struct uring *uring)
{
	ring_close(&uring->ring);
	buffers_close(&uring->stream_buffers);
	for (unsigned i = 0; i < LISTENERS_MAX; i++)
		buffers_close(&uring->datagram_buffers[i]);
}

/* A disk cannot be hurried, but no new chunk begins. */
static void finish_files(struct uring *uring)
{
	while (uring->files.pending) {
		ring_wait(&uring->ring, NEVER);
		complete_ready(uring);
	}
	uring_files_close_pipes(uring);
}

static void uring_close(struct engine *engine)
{
	struct uring *uring = uring_of(engine);

	finish_files(uring);
	ring_submit_fully(&uring->ring); /* which also finishes every send */
	sockets_release_all(&uring->sockets, uring_stream_release);
	uring->sockets.wanted = 0;
	uring_listeners_watch(uring);
	if (uring->awaits_wake)
		ring_cancel(&uring->ring, wake_tag);
	await_last_completions(&uring->ring);
	close_ring(uring);
	sockets_destroy(&uring->sockets);
	free(uring);
}

static int explain_buffers(const struct engine_options *options, struct error *error)
{
	return error_set(error, -ENOMEM,
			 "io_uring has no memory for %s of receive buffers for each worker; lower "
			 "uring.buffers or uring.buffer_size, or " MEMLOCK_REMEDY,
			 units_size_rounded(options->buffers * options->buffer_bytes).text);
}

static int uring_equip(struct engine *engine, unsigned listener, int fd, struct error *error)
{
	int rc = uring_listener_open(uring_of(engine), listener);

	if (rc)
		return error_set(error, rc,
				 "io_uring cannot make buffers for datagrams: %s; " MEMLOCK_REMEDY,
				 strerror(-rc));
	return sockets_equip(engine, listener, fd, error);
}

static int open_ring(struct uring *uring, const struct engine_setup *setup, struct error *error)
{
	int rc = ring_open(&uring->ring, setup, error);

	if (rc)
		return rc;
	uring->sockets.engine.busy_polls =
		busy_poll_ring(uring->ring.io.ring_fd, setup->options->busy_poll_ns);
	rc = buffers_open(&uring->stream_buffers, &uring->ring, 0,
			  (uint32_t)setup->options->buffers,
			  (uint32_t)setup->options->buffer_bytes);
	listeners_for_each (index, uring->sockets.wanted)
		if (!rc)
			rc = uring_listener_open(uring, index);
	if (!rc)
		return 0;
	close_ring(uring);
	return rc == -ENOMEM ? explain_buffers(setup->options, error) : ring_explain(rc, error);
}

static int start(struct uring *uring, const struct engine_setup *setup, struct error *error)
{
	static const struct transport transport = {
		.flush = uring_stream_flush,
		.resume = stream_resume,
		.open_file = uring_file_open,
		.close_file = uring_file_close,
	};
	int rc = sockets_init(&uring->sockets, setup, &uring_engine, &transport, error);

	if (rc)
		return rc;
	list_init(&uring->files.queue);
	rc = open_ring(uring, setup, error);
	if (rc)
		sockets_destroy(&uring->sockets);
	return rc;
}

static int uring_open(const struct engine_setup *setup, struct engine **engine, struct error *error)
{
	struct uring *uring = calloc(1, sizeof(*uring));
	int rc = uring ? start(uring, setup, error) : ring_explain(-ENOMEM, error);

	if (rc)
		free(uring);
	else
		*engine = &uring->sockets.engine;
	return rc;
}

const struct engine_ops uring_engine = {
	.name = "uring",
	.open = uring_open,
	.poll = uring_poll,
	.send = sockets_send,
	.submit = uring_submit,
	.wait = uring_wait,
	.equip = uring_equip,
	.listen = sockets_listen,
	.unlisten = sockets_unlisten,
	.stop_accepting = sockets_stop_accepting,
	.close = uring_close,
};
