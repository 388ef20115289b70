/* Echo on UDP, a burst to each system call. */
#include <errno.h>
#include <netinet/udp.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "client/command/dial.h"
#include "tests/bench/protocol.h"

#define BURST 64
#define DATAGRAM_MAX 65507

struct echo_connection {
	struct connection connection;
	int fd;
	bool is_blocked;
};

/* All connections share one burst. The datagrams lie close together, to stay in the cache. */
static struct mmsghdr headers[BURST];
static struct iovec vectors[BURST];
static uint8_t payloads[BURST * DATAGRAM_MAX];

static struct echo_connection *echo_of(struct connection *connection)
{
	return container_of(connection, struct echo_connection, connection);
}

static void lay_out_burst(size_t size)
{
	for (size_t i = 0; i < BURST; i++) {
		vectors[i] = (struct iovec){ payloads + i * size, size };
		headers[i].msg_hdr = (struct msghdr){ .msg_iov = &vectors[i], .msg_iovlen = 1 };
	}
}

static void segment_sends(struct echo_connection *echo)
{
	int size = (int)echo->connection.plan->size_bytes;

	if (setsockopt(echo->fd, SOL_UDP, UDP_SEGMENT, &size, sizeof(size)))
		connection_fail(&echo->connection, "cannot use --gso: %s", strerror(errno));
}

static void open_flow(struct connection *connection)
{
	struct echo_connection *echo = echo_of(connection);
	struct error error;

	if (connection->plan->size_bytes > DATAGRAM_MAX)
		echo->fd =
			error_set(&error, -EMSGSIZE,
				  "a datagram holds at most %d bytes; lower --size", DATAGRAM_MAX);
	else
		echo->fd = dial(&connection->plan->url, connection->plan->timeout_ns, &error);
	if (echo->fd < 0) {
		connection_fail(connection, "%s", error.text);
		return;
	}
	if (connection->plan->uses_gso)
		segment_sends(echo);
	lay_out_burst(connection->plan->size_bytes);
	connection_watch(connection, echo->fd, EPOLLIN);
	connection_ready(connection);
}

static void close_flow(struct connection *connection)
{
	if (echo_of(connection)->fd >= 0)
		close(echo_of(connection)->fd);
}

static void set_blocked(struct echo_connection *echo, bool is_blocked)
{
	if (echo->is_blocked != is_blocked)
		connection_watch(&echo->connection, echo->fd,
				 is_blocked ? EPOLLIN | EPOLLOUT : EPOLLIN);
	echo->is_blocked = is_blocked;
}

/* Returns how many of the burst's first `count` datagrams went, or -1. */
static int send_burst(const struct echo_connection *echo, unsigned count)
{
	const struct plan *plan = echo->connection.plan;
	size_t train = MIN(count, DATAGRAM_MAX / plan->size_bytes);

	if (!plan->uses_gso)
		return sendmmsg(echo->fd, headers, count, MSG_DONTWAIT);
	return send(echo->fd, payloads, train * plan->size_bytes, MSG_DONTWAIT) < 0 ? -1
										    : (int)train;
}

static uint64_t send_datagrams(struct connection *connection, uint64_t first, uint64_t count)
{
	struct echo_connection *echo = echo_of(connection);
	uint64_t taken = 0;

	while (taken < count && !echo->is_blocked) {
		unsigned burst = (unsigned)MIN(count - taken, BURST);
		int sent;

		for (unsigned i = 0; i < burst; i++)
			connection_fill(connection, first + taken + i, vectors[i].iov_base);
		sent = send_burst(echo, burst);
		if (sent < 0 && errno != EAGAIN)
			connection_fail(connection, "%s", dial_failure_text(errno).text);
		set_blocked(echo, sent < 0);
		taken += (uint64_t)MAX(sent, 0);
	}
	return taken;
}

static void receive_datagrams(struct connection *connection)
{
	struct echo_connection *echo = echo_of(connection);
	/* Asking for more than can have come would cost a round trip one more failed read. */
	unsigned burst = (unsigned)MIN(MAX(ledger_in_flight(&connection->ledger), 1), BURST);
	int count = recvmmsg(echo->fd, headers, burst, MSG_DONTWAIT, NULL);

	if (count < 0 && errno != EAGAIN)
		connection_fail(connection, "%s", dial_failure_text(errno).text);
	connection_note_arrival(connection);
	for (int i = 0; i < count; i++) {
		bool is_too_long = headers[i].msg_hdr.msg_flags & MSG_TRUNC;

		connection_received(connection, bytes_of(vectors[i].iov_base,
							 is_too_long ? 0 : headers[i].msg_len));
	}
	set_blocked(echo, false);
}

const struct protocol datagram_echo = {
	.workload = WORKLOAD_ECHO,
	.schemes = { "udp" },
	.connection_size = sizeof(struct echo_connection),
	.open = open_flow,
	.close = close_flow,
	.send = send_datagrams,
	.process = receive_datagrams,
};
