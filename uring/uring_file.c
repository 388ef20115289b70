/* The kernel looks up a splice's descriptors late, on its own thread. So a chunk counts as the
 * connection's send in flight from start to end, which keeps the socket and the file open. */
#include "uring/uring_file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "uring/uring.h"

#define NO_OFFSET (-1)

static void queue_request(struct uring *uring, struct io_uring_sqe *entry, enum operation operation,
			  uint32_t index)
{
	ring_queue(&uring->ring, entry, (union tag){ .index = index, .operation = operation });
	uring->files.pending++;
}

static void start_call(struct uring *uring, struct open_file *file)
{
	struct open_call call = open_file_next_call(file);
	struct io_uring_sqe *entry = ring_entry(&uring->ring);

	if (call.how)
		io_uring_prep_openat2(entry, call.fd, call.path, call.how);
	else
		io_uring_prep_statx(entry, call.fd, call.path, call.status_flags, STATUS_FIELDS,
				    &file->status);
	/* With the path cached it would run on our thread, and NFS or FUSE can wait even then. */
	if (file->step == STEP_OPEN)
		entry->flags |= IOSQE_ASYNC;
	queue_request(uring, entry, OPERATION_OPEN, pool_index(&uring->sockets.files, file));
}

struct file *uring_file_open(struct session *session, const struct file_request *request)
{
	struct uring *uring = uring_of_transport(session->transport);
	struct open_file *file = open_file_take(&uring->sockets.files, request);

	if (!file)
		return NULL;
	start_call(uring, file);
	return &file->file;
}

static void complete_call(struct uring *uring, struct open_file *file, int result)
{
	if (open_file_advance(file, result))
		start_call(uring, file);
	else
		file_opened(&file->file);
}

void uring_file_close(struct file *closed)
{
	struct uring *uring = uring_of_transport(closed->transport);
	struct open_file *file = open_file_of(closed);

	list_remove(&file->in_queue);
	if (file->fd >= 0)
		ring_close_descriptor(&uring->ring, file->fd);
	pool_give(&uring->sockets.files, file);
}

static struct connection *receiver_of(const struct open_file *file)
{
	return connection_of(&file->file.stream->session);
}

static void close_pipe(struct conduit *conduit)
{
	close(conduit->read_fd);
	close(conduit->write_fd);
	conduit->has_pipe = false;
}

static void open_pipe(struct conduit *conduit, bool may_use_reserve)
{
	int fds[2];

	if (pipe2(fds, O_CLOEXEC))
		return;
	conduit->read_fd = fds[0];
	conduit->write_fd = fds[1];
	conduit->has_pipe = true;
	if (!may_use_reserve && descriptor_is_reserved(conduit->write_fd))
		close_pipe(conduit);
	else /* Past a user's quota of pipe pages this fails, and chunks are only smaller. */
		fcntl(conduit->read_fd, F_SETPIPE_SZ, (int)FILE_CHUNK_BYTES);
}

/* What the socket did not take is dropped with the pipe, and spliced from the file again later. */
static void end_chunk(struct conduit *conduit, ssize_t result)
{
	struct connection *connection = receiver_of(conduit->file);

	if (conduit->drained < conduit->filled)
		close_pipe(conduit);
	conduit->file = NULL;
	connection_sent_file(connection, result);
	if (conduit->saw_room)
		connection_unblock(connection);
	uring_stream_follow_send(connection);
}

static void fill(struct uring *uring, struct conduit *conduit)
{
	const struct open_file *file = conduit->file;
	struct io_uring_sqe *entry = ring_entry(&uring->ring);

	io_uring_prep_splice(entry, file->fd, (int64_t)file->file.offset, conduit->write_fd,
			     NO_OFFSET, receiver_of(file)->offered, 0);
	queue_request(uring, entry, OPERATION_FILL, (uint32_t)(conduit - uring->files.conduits));
}

/* The socket does not block, so a full one gives EAGAIN and keeps no thread waiting. */
static void drain(struct uring *uring, struct conduit *conduit)
{
	struct io_uring_sqe *entry = ring_entry(&uring->ring);

	conduit->saw_room = false;
	io_uring_prep_splice(entry, conduit->read_fd, NO_OFFSET, receiver_of(conduit->file)->fd,
			     NO_OFFSET, conduit->filled - conduit->drained, 0);
	queue_request(uring, entry, OPERATION_DRAIN, (uint32_t)(conduit - uring->files.conduits));
}

static void complete_fill(struct uring *uring, struct conduit *conduit, int result)
{
	if (result <= 0) {
		end_chunk(conduit, result ? -EIO : 0);
		return;
	}
	conduit->filled = receiver_of(conduit->file)->offered = (uint32_t)result;
	drain(uring, conduit);
}

/* Only EAGAIN promises that the socket will report room, so a short splice is tried again. */
static void complete_drain(struct uring *uring, struct conduit *conduit, int result)
{
	conduit->drained += (uint32_t)MAX(result, 0);
	if (result > 0 && conduit->drained < conduit->filled)
		drain(uring, conduit);
	else if (conduit->drained && (result > 0 || result == -EAGAIN))
		end_chunk(conduit, conduit->drained);
	else
		end_chunk(conduit, result);
}

static void complete_read(struct conduit *conduit, int result)
{
	struct connection *connection = receiver_of(conduit->file);

	conduit->file = NULL;
	connection_read_file(connection, conduit->buffer, result);
	session_free(&connection->stream.session, conduit->buffer);
	uring_stream_follow_send(connection);
}

/* On the kernel's thread from the start: on ours, O_NONBLOCK could turn a cold page into EAGAIN. */
static void start_read(struct uring *uring, struct conduit *conduit)
{
	const struct open_file *file = conduit->file;
	struct connection *connection = receiver_of(file);
	struct io_uring_sqe *entry;

	conduit->buffer = session_alloc(&connection->stream.session, connection->offered);
	if (!conduit->buffer) {
		complete_read(conduit, -ENOMEM);
		return;
	}
	entry = ring_entry(&uring->ring);
	io_uring_prep_read(entry, file->fd, conduit->buffer, connection->offered,
			   file->file.offset);
	entry->flags |= IOSQE_ASYNC;
	queue_request(uring, entry, OPERATION_READ, (uint32_t)(conduit - uring->files.conduits));
}

void uring_file_complete(struct uring *uring, const struct completion *completion)
{
	uint32_t index = completion->tag.index;

	uring->files.pending--;
	if (completion->tag.operation == OPERATION_OPEN)
		complete_call(uring, pool_at(&uring->sockets.files, index), completion->result);
	else if (completion->tag.operation == OPERATION_READ)
		complete_read(&uring->files.conduits[index], completion->result);
	else if (completion->tag.operation == OPERATION_FILL)
		complete_fill(uring, &uring->files.conduits[index], completion->result);
	else
		complete_drain(uring, &uring->files.conduits[index], completion->result);
}

void uring_file_send(struct uring *uring, struct connection *connection)
{
	struct file *file = connection_offer_file(connection);

	if (file)
		list_append(&uring->files.queue, &open_file_of(file)->in_queue);
}

void uring_file_note_room(struct uring *uring, const struct connection *connection)
{
	for (unsigned i = 0; i < CONDUITS_MAX; i++) {
		struct conduit *conduit = &uring->files.conduits[i];

		if (conduit->file && receiver_of(conduit->file) == connection)
			conduit->saw_room = true;
	}
}

static void begin_chunk(struct uring *uring, struct conduit *conduit)
{
	conduit->file = container_of(uring->files.queue.next, struct open_file, in_queue);
	list_remove(&conduit->file->in_queue);
	conduit->filled = conduit->drained = 0;
	if (connection_seals(receiver_of(conduit->file)))
		start_read(uring, conduit);
	else if (conduit->has_pipe)
		fill(uring, conduit);
	else
		end_chunk(conduit, -EIO);
}

/* When descriptors are short, all files go through the first conduit. */
void uring_files_feed(struct uring *uring)
{
	for (unsigned i = 0; i < CONDUITS_MAX && !list_is_empty(&uring->files.queue); i++) {
		struct conduit *conduit = &uring->files.conduits[i];
		bool is_first = i == 0;

		if (conduit->file)
			continue;
		if (!conduit->has_pipe)
			open_pipe(conduit, is_first);
		if (!conduit->has_pipe && !is_first)
			return;
		begin_chunk(uring, conduit);
	}
}

void uring_files_close_pipes(struct uring *uring)
{
	for (unsigned i = 0; i < CONDUITS_MAX; i++)
		if (uring->files.conduits[i].has_pipe)
			close_pipe(&uring->files.conduits[i]);
}
