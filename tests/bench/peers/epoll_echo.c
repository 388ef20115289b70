/* A peer for `make bench`: TCP echo on epoll and UDP echo on recvmmsg, on one thread, at
 * 127.0.0.1:PORT. With --spin it polls without sleeping. */
#include <err.h>
#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/macros.h"

#define EVENTS_PER_TURN 256
#define BURST 64
#define BUFFER_BYTES (64 * KIB)
#define UDP_QUEUE_BYTES (4 * MIB)

struct watched {
	int fd;
	void (*handle)(struct watched *watched);
	char *unsent; /* what a connection's socket would not take; it is not read meanwhile */
	size_t unsent_len;
};

static int epoll_fd;

static int must(int result, const char *what)
{
	if (result < 0)
		err(EXIT_FAILURE, "%s", what);
	return result;
}

static void *allocate(size_t size)
{
	void *memory = malloc(size);

	if (!memory)
		err(EXIT_FAILURE, "malloc");
	return memory;
}

static int set_option(int fd, int level, int name, int value)
{
	return setsockopt(fd, level, name, &value, sizeof(value));
}

static void watch(struct watched *watched, int operation, uint32_t events)
{
	struct epoll_event event = { .events = events, .data.ptr = watched };

	must(epoll_ctl(epoll_fd, operation, watched->fd, &event), "epoll_ctl");
}

/* Sends `data`, which may be the connection's own `unsent`. Returns false if it has broken. */
static bool send_or_keep(struct watched *connection, const char *data, size_t len)
{
	ssize_t sent = send(connection->fd, data, len, MSG_NOSIGNAL);
	char *earlier = connection->unsent;

	if (sent < 0 && errno != EAGAIN)
		return false;
	sent = MAX(sent, 0);
	len -= (size_t)sent;
	connection->unsent = len ? memcpy(allocate(len), data + sent, len) : NULL;
	connection->unsent_len = len;
	if (!earlier != !len)
		watch(connection, EPOLL_CTL_MOD, len ? EPOLLOUT : EPOLLIN);
	free(earlier);
	return true;
}

static bool echo_some(struct watched *connection)
{
	static char buffer[BUFFER_BYTES];
	ssize_t len;

	if (connection->unsent)
		return send_or_keep(connection, connection->unsent, connection->unsent_len);
	len = recv(connection->fd, buffer, sizeof(buffer), 0);
	if (len > 0)
		return send_or_keep(connection, buffer, (size_t)len);
	return len < 0 && errno == EAGAIN;
}

static void echo_stream(struct watched *connection)
{
	if (echo_some(connection))
		return;
	close(connection->fd);
	free(connection->unsent);
	free(connection);
}

static void accept_connection(struct watched *listener)
{
	int fd = accept4(listener->fd, NULL, NULL, SOCK_NONBLOCK);
	struct watched *connection;

	if (fd < 0)
		return;
	set_option(fd, IPPROTO_TCP, TCP_NODELAY, true);
	connection = allocate(sizeof(*connection));
	*connection = (struct watched){ .fd = fd, .handle = echo_stream };
	watch(connection, EPOLL_CTL_ADD, EPOLLIN);
} /* NOLINT(clang-analyzer-unix.Malloc): epoll holds the pointer */

static void echo_datagrams(struct watched *socket)
{
	/* The odd line keeps the buffers from sharing a few sets of the cache. */
	static char buffers[BURST][BUFFER_BYTES + CACHE_LINE];
	static struct sockaddr_in senders[BURST];
	static struct iovec vectors[BURST];
	static struct mmsghdr headers[BURST];
	static int used = BURST;

	for (int i = 0; i < used; i++) {
		vectors[i] = (struct iovec){ buffers[i], BUFFER_BYTES };
		headers[i].msg_hdr = (struct msghdr){ .msg_name = &senders[i],
						      .msg_namelen = sizeof(senders[i]),
						      .msg_iov = &vectors[i],
						      .msg_iovlen = 1 };
	}
	used = recvmmsg(socket->fd, headers, BURST, 0, NULL);
	for (int i = 0; i < used; i++)
		vectors[i].iov_len = headers[i].msg_len;
	if (used > 0)
		sendmmsg(socket->fd, headers, (unsigned)used, 0);
}

static void open_socket(struct watched *watched, int type, uint16_t port)
{
	const struct sockaddr_in address = { .sin_family = AF_INET,
					     .sin_port = htons(port),
					     .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };

	watched->fd = must(socket(AF_INET, type | SOCK_NONBLOCK, 0), "socket");
	must(bind(watched->fd, (const struct sockaddr *)&address, sizeof(address)), "bind");
	if (type == SOCK_STREAM)
		must(listen(watched->fd, SOMAXCONN), "listen");
	else /* The default queue holds 256 small datagrams, and the benchmark has more in flight.
	      */
		must(set_option(watched->fd, SOL_SOCKET, SO_RCVBUFFORCE, UDP_QUEUE_BYTES),
		     "SO_RCVBUFFORCE");
	watch(watched, EPOLL_CTL_ADD, EPOLLIN);
}

int main(int argc, char **argv)
{
	static struct watched datagrams = { .handle = echo_datagrams };
	static struct watched listener = { .handle = accept_connection };
	bool spins = argc == 3 && strcmp(argv[2], "--spin") == 0;
	uint16_t port = argc == 2 + spins ? (uint16_t)strtoul(argv[1], NULL, 10) : 0;

	if (!port)
		errx(EXIT_USAGE, "expected PORT [--spin]");
	epoll_fd = must(epoll_create1(0), "epoll_create1");
	open_socket(&datagrams, SOCK_DGRAM, port);
	open_socket(&listener, SOCK_STREAM, port);
	for (;;) {
		struct epoll_event events[EVENTS_PER_TURN];
		int count = epoll_wait(epoll_fd, events, EVENTS_PER_TURN, spins ? 0 : -1);

		for (int i = 0; i < count; i++) {
			struct watched *watched = events[i].data.ptr;

			watched->handle(watched);
		}
	}
}
