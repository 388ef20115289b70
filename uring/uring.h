/* The io_uring engine's state, and the parts that drive its listeners and its connections.
 *
 * Threading: it belongs to one worker.
 */
#pragma once

#include "uring/buffers.h"
#include "uring/sockets.h"
#include "uring/uring_file.h"

#define STAGED_SENDS 1024
#define STAGED_VECTORS 8192

/* What queued sends of several vectors point at, until the kernel has read them. */
struct staging {
	unsigned header_count, vector_count;
	struct msghdr headers[STAGED_SENDS];
	struct iovec vectors[STAGED_VECTORS];
};

struct uring {
	struct ring ring;
	bool awaits_wake;
	unsigned turn : TURN_BITS; /* wraps; it only tells one turn from the next */
	/* Connections that found no buffer, the longest waiting first. */
	struct connection *first_starved, *last_starved;
	struct buffers stream_buffers;
	/* A group for each UDP listener, so that a flood on one cannot starve another. */
	struct buffers datagram_buffers[LISTENERS_MAX];
	uint64_t cancelled; /* a bit for each watched listener whose request is being ended */
	struct sockets sockets;
	struct uring_files files;
	struct staging staging;
};

static inline struct uring *uring_of_transport(const struct transport *transport)
{
	return container_of(transport, struct uring, sockets.transport);
}

/* Makes a UDP listener's buffers, unless its slot has some. Returns 0 or -errno. */
int uring_listener_open(struct uring *uring, unsigned index);
/* Queues the requests that make the watched listeners the wanted ones. */
void uring_listeners_watch(struct uring *uring);
void uring_listener_complete(struct uring *uring, const struct completion *completion);

void uring_stream_flush(struct session *session);
void uring_stream_complete(struct uring *uring, const struct completion *completion);
/* Once the connection has been told the result of a send. */
void uring_stream_follow_send(struct connection *connection);
void uring_stream_release(struct connection *connection);
/* Lets as many starved connections receive as there are buffers. */
void uring_streams_feed(struct uring *uring);
