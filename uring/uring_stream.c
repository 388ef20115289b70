/* Connections on io_uring. Each has at most one receive, one send and two polls pending.
 *
 * Completions only record what happened and mark the session dirty. Requests are queued when it is
 * flushed, once a turn, which is what holds a throttled connection to one buffer a turn.
 */
#include <errno.h>
#include <poll.h>

#include "uring/uring.h"

static struct uring *owner_of(const struct connection *connection)
{
	return uring_of_transport(connection->stream.session.transport);
}

static union tag tag_of(const struct connection *connection, enum operation operation)
{
	return (union tag){
		.index = pool_index(&owner_of(connection)->sockets.connections, connection),
		.generation = connection->generation,
		.operation = operation,
	};
}

static void cancel(struct connection *connection, enum operation operation)
{
	ring_cancel(&owner_of(connection)->ring, tag_of(connection, operation));
}

/* A multishot receive that is woken once for both bytes and a reset, as when they come while it is
 * being armed, takes the bytes and never reports the reset. So a poll watches beside it. */
static void await_hang_up(struct uring *uring, struct connection *connection)
{
	struct io_uring_sqe *entry = ring_entry(&uring->ring);

	io_uring_prep_poll_add(entry, connection->fd, POLLERR | POLLHUP);
	ring_queue(&uring->ring, entry, tag_of(connection, OPERATION_HANG_UP));
	connection->awaits_hang_up = true;
}

static void start_receive(struct uring *uring, struct connection *connection, bool multishot)
{
	struct io_uring_sqe *entry = ring_entry(&uring->ring);

	if (multishot)
		io_uring_prep_recv_multishot(entry, connection->fd, NULL, 0, 0);
	else
		io_uring_prep_recv(entry, connection->fd, NULL, 0, 0);
	buffers_offer(&uring->stream_buffers, entry);
	ring_queue(&uring->ring, entry, tag_of(connection, OPERATION_RECEIVE));
	connection->awaits_readable = true;
	connection->multishot = multishot;
	if (multishot && !connection->awaits_hang_up)
		await_hang_up(uring, connection);
}

/* A multishot receive takes all that arrives, however many buffers that needs. */
static void throttle(struct uring *uring, struct connection *connection)
{
	if (connection->multishot)
		cancel(connection, OPERATION_RECEIVE);
	if (!connection->throttled)
		shard_count(uring->sockets.shard, uring_throttles, 1);
	connection->multishot = false;
	connection->throttled = true;
}

static void follow_input(struct uring *uring, struct connection *connection)
{
	if (!stream_wants_input(&connection->stream)) {
		if (connection->multishot)
			throttle(uring, connection);
	} else if (!connection_offload_input(connection, connection->awaits_readable)) {
		cancel(connection, OPERATION_RECEIVE);
	} else if (!connection->awaits_readable && !connection->starved) {
		start_receive(uring, connection, !connection->throttled);
	}
}

static void make_staging_room(struct uring *uring)
{
	struct staging *staging = &uring->staging;

	if (staging->header_count == STAGED_SENDS ||
	    staging->vector_count + SEND_VECTORS_MAX > STAGED_VECTORS)
		ring_submit_fully(&uring->ring);
	if (staging->header_count && !io_uring_sq_ready(&uring->ring.io))
		staging->header_count = staging->vector_count = 0;
}

/* Keeps the next `count` vectors, and returns a header for them. */
static const struct msghdr *stage(struct staging *staging, unsigned count)
{
	struct msghdr *header = &staging->headers[staging->header_count++];

	*header = (struct msghdr){
		.msg_iov = staging->vectors + staging->vector_count,
		.msg_iovlen = count,
	};
	staging->vector_count += count;
	return header;
}

static void start_send(struct uring *uring, struct connection *connection)
{
	struct io_uring_sqe *entry;
	struct iovec *vectors;
	unsigned count;

	make_staging_room(uring);
	vectors = uring->staging.vectors + uring->staging.vector_count;
	count = connection_gather(connection, vectors);
	if (!count)
		return;
	entry = ring_entry(&uring->ring);
	if (count == 1)
		io_uring_prep_send(entry, connection->fd, vectors->iov_base, vectors->iov_len,
				   SEND_FLAGS);
	else
		io_uring_prep_sendmsg(entry, connection->fd, stage(&uring->staging, count),
				      SEND_FLAGS);
	ring_queue(&uring->ring, entry, tag_of(connection, OPERATION_SEND));
}

/* The poll is multishot, and so edge-triggered, because io_uring always adds POLLRDHUP: a single
 * one would complete at once, for ever, for a peer that has shut its side and does not read. */
static void await_writable(struct uring *uring, struct connection *connection)
{
	struct io_uring_sqe *entry = ring_entry(&uring->ring);

	io_uring_prep_poll_multishot(entry, connection->fd, POLLOUT);
	ring_queue(&uring->ring, entry, tag_of(connection, OPERATION_WRITABLE));
	connection->awaits_writable = true;
}

/* A pending request keeps the socket open, and the peer would see no end, so each is cancelled. */
void uring_stream_release(struct connection *connection)
{
	struct uring *uring = owner_of(connection);

	if (connection->awaits_readable)
		cancel(connection, OPERATION_RECEIVE);
	if (connection->awaits_writable)
		cancel(connection, OPERATION_WRITABLE);
	if (connection->awaits_hang_up)
		cancel(connection, OPERATION_HANG_UP);
	ring_close_descriptor(&uring->ring, connection->fd);
	sockets_release(&uring->sockets, connection);
}

void uring_stream_flush(struct session *session)
{
	struct connection *connection = connection_of(session);
	struct uring *uring = owner_of(connection);

	if (connection_follow_close(connection)) {
		uring_stream_release(connection);
		return;
	}
	start_send(uring, connection);
	if (connection->stream.has_file)
		uring_file_send(uring, connection);
	if (connection->blocked && !connection->awaits_writable)
		await_writable(uring, connection);
	follow_input(uring, connection);
}

static void starve(struct uring *uring, struct connection *connection)
{
	if (uring->first_starved)
		uring->last_starved->next_starved =
			pool_index(&uring->sockets.connections, connection);
	else
		uring->first_starved = connection;
	uring->last_starved = connection;
	connection->starved = true;
}

void uring_streams_feed(struct uring *uring)
{
	if (uring->first_starved && !buffers_offer_all(&uring->stream_buffers))
		shard_count(uring->sockets.shard, uring_buffers_empty, 1);
	for (uint32_t i = 0; i < uring->stream_buffers.count && uring->first_starved; i++) {
		struct connection *connection = uring->first_starved;

		uring->first_starved =
			connection == uring->last_starved
				? NULL
				: pool_at(&uring->sockets.connections, connection->next_starved);
		connection->starved = false;
		connection->turn_bytes = 0;
		if (stream_wants_input(&connection->stream))
			start_receive(uring, connection, false);
		if (connection->stream.session.state != SESSION_OPEN)
			connection_mark_dirty(connection);
	}
}

static void charge(struct uring *uring, struct connection *connection, uint32_t bytes)
{
	if (connection->turn != uring->turn) {
		connection->turn = uring->turn;
		connection->turn_bytes = 0;
	}
	connection->turn_bytes += bytes;
	if (connection->turn_bytes > RECEIVE_BUDGET_BYTES)
		throttle(uring, connection);
	else if (!connection->awaits_readable && bytes < uring->stream_buffers.size)
		connection->throttled = false; /* we have caught up with it */
}

static void complete_receive(struct uring *uring, struct connection *connection,
			     const struct completion *completion)
{
	int result = completion->result;

	if (completion_is_last(completion)) {
		connection->awaits_readable = connection->multishot = false;
		connection_mark_dirty(connection);
	}
	if (result == -ENOBUFS)
		starve(uring, connection);
	else if (result != -ECANCELED)
		connection_received(connection, buffers_lent(&uring->stream_buffers, completion),
				    result);
	if (result > 0)
		charge(uring, connection, (uint32_t)result);
}

void uring_stream_follow_send(struct connection *connection)
{
	if (stream_has_output(&connection->stream) ||
	    connection->stream.session.state != SESSION_OPEN)
		connection_mark_dirty(connection);
	else if (connection->awaits_writable)
		cancel(connection, OPERATION_WRITABLE);
}

static void complete_send(struct connection *connection, int result)
{
	connection_sent(connection, result);
	uring_stream_follow_send(connection);
}

static void complete_poll(struct connection *connection, const struct completion *completion)
{
	if (completion_is_last(completion))
		connection->awaits_writable = false;
	if (connection->blocked)
		connection_unblock(connection);
	else if (connection->stream.has_file)
		uring_file_note_room(owner_of(connection), connection);
}

/* The receive that follows the cancelled one finds the reset. A FIN, which also ends this poll, is
 * never missed. */
static void complete_hang_up(struct connection *connection, int events)
{
	connection->awaits_hang_up = false;
	if (events > 0 && events & (POLLERR | POLLHUP) && connection->multishot) {
		cancel(connection, OPERATION_RECEIVE);
		connection->multishot = false;
	}
}

void uring_stream_complete(struct uring *uring, const struct completion *completion)
{
	struct connection *connection = pool_at(&uring->sockets.connections, completion->tag.index);

	if (connection->generation != completion->tag.generation)
		shard_count(uring->sockets.shard, uring_stale_completions, 1);
	else if (completion->tag.operation == OPERATION_RECEIVE)
		complete_receive(uring, connection, completion);
	else if (completion->tag.operation == OPERATION_SEND)
		complete_send(connection, completion->result);
	else if (completion->tag.operation == OPERATION_HANG_UP)
		complete_hang_up(connection, completion->result);
	else
		complete_poll(connection, completion);
	buffers_recycle(&uring->stream_buffers, completion);
}
