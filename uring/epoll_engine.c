/* The socket engine for hosts that forbid io_uring. It is level-triggered, and gives each ready
 * socket one read in a turn, so a flooder waits for its next share like everybody else. */
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "base/clock.h"
#include "uring/busy_poll.h"
#include "uring/engines.h"
#include "uring/open_file.h"
#include "uring/sockets.h"

#define EVENT_BURST 256

/* An event's key is the index of a listener, or this plus the index of a connection. */
#define FIRST_CONNECTION_KEY LISTENERS_MAX
#define WAKE_KEY UINT64_MAX

struct datagram_slot {
	union socket_address remote;
	struct iovec vector;
	_Alignas(struct cmsghdr) uint8_t control[UDP_CONTROL_BYTES];
	uint8_t payload[UDP_PAYLOAD_MAX];
};

/* Most of it is buffers, which are touched on use. */
struct poller {
	struct sockets sockets;
	int fd;
	struct list unopened; /* of struct open_file */
	struct mmsghdr messages[UDP_BURST];
	struct datagram_slot slots[UDP_BURST];
	uint8_t input[RECEIVE_BUDGET_BYTES];
};

static struct poller *poller_of(struct engine *engine)
{
	return container_of(engine, struct poller, sockets.engine);
}

static struct poller *poller_of_transport(const struct transport *transport)
{
	return container_of(transport, struct poller, sockets.transport);
}

static struct poller *owner_of(const struct connection *connection)
{
	return poller_of_transport(connection->stream.session.transport);
}

static uint32_t event_mask(bool readable, bool writable)
{
	return (readable ? EPOLLIN : 0) | (writable ? EPOLLOUT : 0);
}

/* A socket that we want nothing from leaves the set, where it would still report a hang-up. */
static bool change_events(struct poller *poller, int fd, uint64_t key, uint32_t from, uint32_t to)
{
	struct epoll_event event = { .events = to, .data.u64 = key };
	int operation = to ? EPOLL_CTL_MOD : EPOLL_CTL_DEL;

	return from == to || !epoll_ctl(poller->fd, from ? operation : EPOLL_CTL_ADD, fd, &event);
}

static bool watch_connection(struct connection *connection, bool readable, bool writable)
{
	struct poller *poller = owner_of(connection);
	uint32_t from = event_mask(connection->awaits_readable, connection->awaits_writable);
	uint64_t key = FIRST_CONNECTION_KEY + pool_index(&poller->sockets.connections, connection);

	if (!change_events(poller, connection->fd, key, from, event_mask(readable, writable)))
		return false;
	connection->awaits_readable = readable;
	connection->awaits_writable = writable;
	return true;
}

static void watch_listeners(struct poller *poller)
{
	struct sockets *sockets = &poller->sockets;

	listeners_for_each (index, sockets->wanted ^ sockets->watched) {
		bool wanted = sockets->wanted & listener_bit(index);

		if (change_events(poller, sockets->listener_fds[index], index,
				  event_mask(!wanted, false), event_mask(wanted, false)))
			sockets->watched ^= listener_bit(index);
	}
}

static void release(struct connection *connection)
{
	watch_connection(connection, false, false);
	close(connection->fd);
	sockets_release(&owner_of(connection)->sockets, connection);
}

static void send_output(struct connection *connection)
{
	struct iovec vectors[SEND_VECTORS_MAX];
	struct msghdr header = { .msg_iov = vectors };
	ssize_t sent;

	header.msg_iovlen = connection_gather(connection, vectors);
	if (header.msg_iovlen == 0)
		return;
	if (header.msg_iovlen == 1)
		sent = send(connection->fd, vectors->iov_base, vectors->iov_len, SEND_FLAGS);
	else
		sent = sendmsg(connection->fd, &header, SEND_FLAGS);
	connection_sent(connection, sent < 0 ? -errno : sent);
}

static struct file *open_file(struct session *session, const struct file_request *request)
{
	struct poller *poller = poller_of_transport(session->transport);
	struct open_file *file = open_file_take(&poller->sockets.files, request);

	if (!file)
		return NULL;
	list_append(&poller->unopened, &file->in_queue);
	return &file->file;
}

/* epoll knows nothing of disks, so here and in send_file() the worker waits for them. */
static void open_files(struct poller *poller)
{
	struct open_file *file;

	while ((file = list_first(&poller->unopened, struct open_file, in_queue))) {
		list_remove(&file->in_queue);
		open_file_now(file);
		file_opened(&file->file);
	}
}

static void close_file(struct file *closed)
{
	struct open_file *file = open_file_of(closed);

	if (file->fd >= 0)
		close(file->fd);
	pool_give(&poller_of_transport(closed->transport)->sockets.files, file);
}

static void read_file(struct connection *connection, struct file *file)
{
	uint8_t *buffer = owner_of(connection)->input;

	_Static_assert(TLS_FILE_CHUNK_BYTES <= RECEIVE_BUDGET_BYTES, "a chunk fits the buffer");
	connection_read_file(
		connection, buffer,
		pread(open_file_of(file)->fd, buffer, connection->offered, (off_t)file->offset));
}

static void splice_file(struct connection *connection, struct file *file)
{
	off_t offset = (off_t)file->offset;
	ssize_t sent =
		sendfile(connection->fd, open_file_of(file)->fd, &offset, connection->offered);

	connection_sent_file(connection, sent < 0 ? -errno : sent);
}

static void send_file(struct connection *connection)
{
	struct file *file = connection_offer_file(connection);

	if (file && connection_seals(connection))
		read_file(connection, file);
	else if (file)
		splice_file(connection, file);
}

static void flush(struct session *session)
{
	struct connection *connection = connection_of(session);

	send_output(connection);
	if (connection->stream.has_file)
		send_file(connection);
	if (!connection->blocked && stream_has_output(&connection->stream))
		connection_mark_dirty(connection);
	if (connection_follow_close(connection))
		release(connection);
	else if (!watch_connection(connection, stream_wants_input(&connection->stream),
				   connection->blocked))
		connection_fail(connection);
}

static void serve_connection(struct poller *poller, struct connection *connection, uint32_t events)
{
	ssize_t received;

	if (connection->blocked && events & ~EPOLLIN)
		connection_unblock(connection);
	if (!(events & ~EPOLLOUT))
		return;
	if (!stream_wants_input(&connection->stream)) {
		connection_mark_dirty(connection);
		return;
	}
	connection_offload_input(connection, false);
	received = recv(connection->fd, poller->input, sizeof(poller->input), 0);
	connection_received(connection, poller->input, received < 0 ? -errno : received);
}

static void prepare_slot(struct poller *poller, unsigned index)
{
	struct datagram_slot *slot = &poller->slots[index];

	slot->vector = (struct iovec){ slot->payload, sizeof(slot->payload) };
	poller->messages[index].msg_hdr = (struct msghdr){
		.msg_name = &slot->remote,
		.msg_namelen = sizeof(slot->remote),
		.msg_iov = &slot->vector,
		.msg_iovlen = 1,
		.msg_control = slot->control,
		.msg_controllen = sizeof(slot->control),
	};
}

static void receive_datagrams(struct poller *poller, unsigned listener)
{
	struct sockets *sockets = &poller->sockets;
	int count = recvmmsg(sockets->listener_fds[listener], poller->messages, UDP_BURST, 0, NULL);

	for (int i = 0; i < count; i++) {
		udp_received(&sockets->receivers[listener], &poller->messages[i].msg_hdr,
			     bytes_of(poller->slots[i].payload, poller->messages[i].msg_len));
		prepare_slot(poller, (unsigned)i);
	}
}

static void serve(struct poller *poller, const struct epoll_event *event)
{
	struct sockets *sockets = &poller->sockets;
	uint32_t key = (uint32_t)event->data.u64;

	if (key >= FIRST_CONNECTION_KEY)
		serve_connection(poller, pool_at(&sockets->connections, key - FIRST_CONNECTION_KEY),
				 event->events);
	else if (sockets_listener(sockets, key)->kind == LISTENER_UDP)
		receive_datagrams(poller, key);
	else
		sockets_accept(sockets, key);
}

/* No event can be stale, since connections are released only after a burst, in flush(). */
static bool poller_poll(struct engine *engine)
{
	struct poller *poller = poller_of(engine);
	struct epoll_event events[EVENT_BURST];
	int count = epoll_wait(poller->fd, events, EVENT_BURST, 0);
	bool has_served = false;

	for (int i = 0; i < count; i++) {
		if (events[i].data.u64 == WAKE_KEY)
			continue;
		serve(poller, &events[i]);
		has_served = true;
	}
	return has_served;
}

static void poller_submit(struct engine *engine)
{
	struct poller *poller = poller_of(engine);

	udp_flush(&poller->sockets.sender);
	watch_listeners(poller);
	open_files(poller);
	sockets_shake_hands(&poller->sockets);
}

/* epoll_wait() counts in milliseconds, and the sandboxes that need this engine often forbid
 * epoll_pwait2() too. But only it polls the NIC, and the event that it takes will come again. */
static void poller_wait(struct engine *engine, uint64_t timeout_ns)
{
	struct poller *poller = poller_of(engine);
	struct timespec timeout = clock_timespec(timeout_ns);
	struct pollfd fds[] = {
		{ .fd = poller->fd, .events = POLLIN },
		{ .fd = poller->sockets.wake_fd, .events = POLLIN },
	};

	if (engine->busy_polls && timeout_ns >= NS_PER_MS)
		epoll_wait(poller->fd, &(struct epoll_event){ 0 }, 1,
			   (int)MIN(timeout_ns / NS_PER_MS, INT_MAX));
	else
		ppoll(fds, ARRAY_SIZE(fds), timeout_ns == NEVER ? NULL : &timeout, NULL);
}

static void poller_close(struct engine *engine)
{
	struct poller *poller = poller_of(engine);

	sockets_release_all(&poller->sockets, release);
	open_files(poller); /* which finds their streams gone */
	sockets_destroy(&poller->sockets);
	close(poller->fd);
	free(poller);
}

static int start(struct poller *poller, const struct engine_setup *setup, struct error *error)
{
	static const struct transport transport = {
		.flush = flush,
		.resume = stream_resume,
		.open_file = open_file,
		.close_file = close_file,
	};
	int rc;

	list_init(&poller->unopened);
	poller->fd = epoll_create1(EPOLL_CLOEXEC);
	if (poller->fd < 0)
		return error_set(error, -errno, "epoll: %s; check 'ulimit -n'", strerror(errno));
	rc = sockets_init(&poller->sockets, setup, &epoll_engine, &transport, error);
	if (rc) {
		close(poller->fd);
		return rc;
	}
	for (unsigned i = 0; i < UDP_BURST; i++)
		prepare_slot(poller, i);
	poller->sockets.engine.busy_polls =
		busy_poll_epoll(poller->fd, setup->options->busy_poll_ns) &&
		change_events(poller, setup->wake_fd, WAKE_KEY, 0, EPOLLIN);
	return 0;
}

static int poller_open(const struct engine_setup *setup, struct engine **engine,
		       struct error *error)
{
	struct poller *poller = calloc(1, sizeof(*poller));
	int rc = poller ? start(poller, setup, error)
			: error_set(error, -ENOMEM, "epoll: out of memory");

	if (rc)
		free(poller);
	else
		*engine = &poller->sockets.engine;
	return rc;
}

const struct engine_ops epoll_engine = {
	.name = "epoll",
	.open = poller_open,
	.poll = poller_poll,
	.send = sockets_send,
	.submit = poller_submit,
	.wait = poller_wait,
	.equip = sockets_equip,
	.listen = sockets_listen,
	.unlisten = sockets_unlisten,
	.stop_accepting = sockets_stop_accepting,
	.close = poller_close,
};
