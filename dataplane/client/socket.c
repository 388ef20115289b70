#include "client/socket.h"

#include <errno.h>
#include <unistd.h>

#include "base/clock.h"

/* A whole window of the largest datagrams. The kernel caps this at net.core.rmem_max. */
#define RECEIVE_BUFFER_BYTES (WIRE_WINDOW * WIRE_DATAGRAM_MAX)

static bool has_family(const struct url *url, sa_family_t family)
{
	for (unsigned i = 0; i < url->address_count; i++) {
		if (url->addresses[i].ip.any.sa_family == family)
			return true;
	}
	return false;
}

static void set_option(int fd, int level, int name, int value)
{
	setsockopt(fd, level, name, &value, sizeof(value));
}

/* Linux lets an IPv6 socket send to IPv4 addresses too, so one serves for all that a host has. */
static int open_for(const struct url *url)
{
	const int type = SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC;
	int fd = has_family(url, AF_INET6) ? socket(AF_INET6, type, 0) : -1;

	if (fd < 0 && has_family(url, AF_INET))
		fd = socket(AF_INET, type, 0);
	if (fd < 0)
		return -errno;
	set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, false);
	/* Without these, a socket that is not connected never hears that a port is closed. */
	set_option(fd, IPPROTO_IPV6, IPV6_RECVERR, true);
	set_option(fd, IPPROTO_IP, IP_RECVERR, true);
	set_option(fd, SOL_SOCKET, SO_RCVBUF, RECEIVE_BUFFER_BYTES);
	return fd;
}

int client_socket_open(struct client_socket *socket, const char *url, struct error *error)
{
	int failure = url_resolve(&socket->server, url, error);

	if (failure)
		return failure;
	if (socket->server.scheme != URL_UDP)
		return error_set(error, -EPROTONOSUPPORT, "this client needs a udp:// listener");
	socket->fd = open_for(&socket->server);
	if (socket->fd < 0)
		return error_set(error, socket->fd, "cannot open a socket: %s",
				 strerror(-socket->fd));
	return 0;
}

void client_socket_close(struct client_socket *socket)
{
	close(socket->fd);
}

static void note_failure(struct client_socket *socket, int number)
{
	if (number == EAGAIN || number == EINTR)
		return;
	if (number != ENOBUFS)
		socket->failure = number;
	/* The descriptor polls as ready for as long as any report is queued. */
	while (recv(socket->fd, NULL, 0, MSG_ERRQUEUE) >= 0)
		;
}

static void send_to(struct client_socket *socket, struct url_address *address, struct bytes head,
		    struct bytes body)
{
	struct iovec parts[] = { { (void *)head.data, head.len }, { (void *)body.data, body.len } };
	const struct msghdr message = { .msg_name = &address->ip,
					.msg_namelen = address->len,
					.msg_iov = parts,
					.msg_iovlen = ARRAY_SIZE(parts) };

	if (sendmsg(socket->fd, &message, 0) < 0)
		note_failure(socket, errno);
}

void client_socket_probe(struct client_socket *socket, struct bytes hello)
{
	unsigned index = socket->probes++ % socket->server.address_count;

	send_to(socket, &socket->server.addresses[index], hello, bytes_of(NULL, 0));
}

void client_socket_send(struct client_socket *socket, struct bytes head, struct bytes body)
{
	send_to(socket, &socket->peer, head, body);
}

/* Who sent a datagram is not checked: what proves it is the unguessable id that it carries. */
static void pass_on(struct client_socket *socket, struct client *client,
		    const struct mmsghdr *header, uint64_t now_ns)
{
	const struct msghdr *message = &header->msg_hdr;

	if (message->msg_flags & MSG_TRUNC)
		return;
	if (client->state == CLIENT_AWAITING_COOKIE)
		socket->peer = (struct url_address){
			.ip = *(const union socket_address *)message->msg_name,
			.len = message->msg_namelen,
		};
	socket->refusals = 0;
	client_receive(client, bytes_of(message->msg_iov->iov_base, header->msg_len), now_ns);
}

/* A server is out of reach only once all its addresses are. */
static void pass_on_failure(struct client_socket *socket, struct client *client, uint64_t now_ns)
{
	int number = socket->failure;

	socket->failure = 0;
	if (++socket->refusals % socket->server.address_count == 0)
		client_unreachable(client, number, now_ns);
}

void client_socket_receive(struct client_socket *socket, struct client *client)
{
	struct mmsghdr headers[SOCKET_BURST];
	struct iovec buffers[SOCKET_BURST];
	union socket_address senders[SOCKET_BURST];
	uint64_t now_ns;
	int count;

	for (size_t i = 0; i < SOCKET_BURST; i++) {
		buffers[i] = (struct iovec){ socket->datagrams[i], sizeof(socket->datagrams[i]) };
		headers[i].msg_hdr = (struct msghdr){ .msg_name = &senders[i],
						      .msg_namelen = sizeof(senders[i]),
						      .msg_iov = &buffers[i],
						      .msg_iovlen = 1 };
	}
	count = recvmmsg(socket->fd, headers, SOCKET_BURST, 0, NULL);
	if (count < 0)
		note_failure(socket, errno);
	now_ns = clock_now_ns();
	/* An error is reported ahead of the datagrams that are waiting. */
	socket->has_more = count == SOCKET_BURST || socket->failure;
	if (socket->failure)
		pass_on_failure(socket, client, now_ns);
	for (int i = 0; i < count; i++)
		pass_on(socket, client, &headers[i], now_ns);
}
