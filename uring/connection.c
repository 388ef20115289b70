#include "uring/connection.h"

#include <errno.h>
#include <limits.h>
#include <netinet/tcp.h>

#include "core/file.h"
#include "core/shard.h"
#include "uring/sockets.h"

void connection_fail(struct connection *connection)
{
	struct session *session = &connection->stream.session;

	if (session->state == SESSION_OPEN)
		shard_count(session->shard, closed_error, 1);
	session_abort(session);
}

bool connection_seals(const struct connection *connection)
{
	return connection->is_secure &&
	       connection_link(connection)->offload.sending.place != TLS_IN_KERNEL;
}

static bool kernel_opens(const struct connection *connection)
{
	return connection->is_secure &&
	       connection_link(connection)->offload.receiving.place == TLS_IN_KERNEL;
}

bool connection_offload_input(struct connection *connection, bool is_receiving)
{
	if (!connection->is_secure || !tls_kernel_wants_receiving(connection_link(connection)))
		return true;
	if (!is_receiving)
		tls_kernel_take_receiving(connection_link(connection), connection->fd);
	return !is_receiving;
}

static void take_input(struct connection *connection, struct bytes wire)
{
	struct bytes bytes = stream_strip_preamble(&connection->stream, wire);

	if (connection->is_secure && !kernel_opens(connection))
		tls_link_received(connection_link(connection), bytes);
	else
		stream_received(&connection->stream, bytes);
}

static void take_end(struct connection *connection, bool is_clean)
{
	struct tls_link *link = connection->is_secure ? connection_link(connection) : NULL;

	if (link && tls_link_postpones_end(link))
		connection->was_reset = !is_clean;
	else if (link && is_clean)
		tls_link_ended(link);
	else if (is_clean)
		stream_ended(&connection->stream);
	else if (stream_wants_input(&connection->stream))
		connection_fail(connection);
	else /* Input that is paused gets its turn first, and the next receive ends it. */
		connection->was_reset = true;
}

void connection_received(struct connection *connection, const void *data, ssize_t result)
{
	struct stream *stream = &connection->stream;

	if (result == -EAGAIN)
		return;
	if (result > 0)
		take_input(connection, bytes_of(data, (size_t)result));
	else if (!kernel_opens(connection) ||
		 !tls_kernel_recover(connection_link(connection), connection->fd, (int)result))
		take_end(connection, result == 0 && !connection->was_reset);
	if (!stream_wants_input(stream))
		connection_mark_dirty(connection);
}

/* Returns whether a send can start now, which is also when kTLS can take over. */
static bool prepare_to_send(struct connection *connection)
{
	if (connection->offered || connection->blocked ||
	    connection->stream.session.state == SESSION_ABORTED)
		return false;
	if (connection->is_secure)
		tls_kernel_take_sending(connection_link(connection), connection->fd);
	return true;
}

static bool means_peer_left(ssize_t result)
{
	return result == -EPIPE || result == -ECONNRESET;
}

unsigned connection_gather(struct connection *connection, struct iovec *vectors)
{
	unsigned count;

	if (!prepare_to_send(connection))
		return 0;
	count = connection_seals(connection)
			? tls_link_gather(connection_link(connection), vectors)
			: stream_gather(&connection->stream, vectors, SEND_VECTORS_MAX);
	for (unsigned i = 0; i < count; i++)
		connection->offered += (uint32_t)vectors[i].iov_len;
	return count;
}

static void report_sent(struct connection *connection, size_t count, bool has_left)
{
	struct stream *stream = &connection->stream;

	if (connection_seals(connection)) {
		tls_link_sent(connection_link(connection), count);
		if (has_left && stream_file(stream))
			stream_discard(stream, stream_file(stream)->unsent);
	} else if (has_left) {
		stream_discard(stream, count);
	} else {
		stream_sent(stream, count);
		if (connection->is_secure)
			tls_kernel_sent(connection_link(connection), count);
	}
}

void connection_sent(struct connection *connection, ssize_t result)
{
	struct stream *stream = &connection->stream;
	/* A client that writes and leaves without reading is still heard out: what it can no longer
	 * take is thrown away, and the receive that reaches its end closes the connection. */
	bool has_left = means_peer_left(result);
	size_t taken = has_left ? connection->offered : (size_t)MAX(result, 0);

	connection->was_reset |= result == -ECONNRESET;
	connection->blocked = taken < connection->offered;
	connection->offered = 0;
	report_sent(connection, taken, has_left);
	if (result < 0 && result != -EAGAIN && !has_left)
		connection_fail(connection);
	else if (connection->blocked)
		shard_count(stream->session.shard, stream_short_sends, 1);
}

struct file *connection_offer_file(struct connection *connection)
{
	struct file *file = prepare_to_send(connection) ? stream_file(&connection->stream) : NULL;
	size_t chunk_bytes = connection_seals(connection) ? TLS_FILE_CHUNK_BYTES : FILE_CHUNK_BYTES;

	if (file)
		connection->offered = (uint32_t)MIN(file->unsent, chunk_bytes);
	return file;
}

void connection_sent_file(struct connection *connection, ssize_t result)
{
	struct session *session = &connection->stream.session;
	struct file *file = output_front_file(&session->output);

	if (result == 0 || result == -EIO) {
		/* The length has been promised, so only a close can tell the client. */
		shard_count(session->shard, file_errors, 1);
		connection->offered = 0;
		session_abort(session);
		return;
	}
	if (means_peer_left(result))
		file->unsent = connection->offered; /* the rest need not be read to be discarded */
	shard_count(session->shard, file_bytes_out, (uint64_t)MAX(result, 0));
	connection_sent(connection, result);
}

void connection_read_file(struct connection *connection, const void *data, ssize_t result)
{
	if (result <= 0) {
		connection_sent_file(connection, -EIO);
		return;
	}
	shard_count(connection->stream.session.shard, file_bytes_out, (uint64_t)result);
	connection->offered = 0;
	tls_link_seal(connection_link(connection), bytes_of(data, (size_t)result));
}

void connection_unblock(struct connection *connection)
{
	connection->blocked = false;
	connection_mark_dirty(connection);
}

/* A slow member that is cut off has the rest of a frame and the reason still to get. The kernel
 * can keep those for it long after we have gone. A Unix socket has no such cap to lift. */
static void lift_unsent_cap(struct connection *connection)
{
	int no_cap = INT_MAX;

	if (!setsockopt(connection->fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &no_cap, sizeof(no_cap)))
		connection_unblock(connection);
}

static void follow_secure_close(struct connection *connection)
{
	struct tls_link *link = connection_link(connection);

	tls_link_follow_close(link);
	if (!tls_kernel_send_alert(link, connection->fd))
		connection->blocked = true;
}

bool connection_follow_close(struct connection *connection)
{
	struct stream *stream = &connection->stream;

	if (stream->session.state == SESSION_OPEN || connection->offered || connection->starved)
		return false;
	if (connection->is_secure)
		follow_secure_close(connection);
	if (stream_is_finished(stream))
		return true;
	if (connection->closing != CLOSING_SHUT && !stream_has_output(stream)) {
		connection->closing = CLOSING_SHUT;
		shutdown(connection->fd, SHUT_WR);
	} else if (connection->closing == CLOSING_NOT_BEGUN && connection->blocked &&
		   !stream->has_file) {
		connection->closing = CLOSING_SENDING;
		lift_unsent_cap(connection);
	}
	return false;
}
