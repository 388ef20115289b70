#include "client/socket.h"

#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "client/parts.h"
#include "tls/dtls_record.h"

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

static struct url_address *next_address(struct client_socket *socket)
{
	return &socket->server.addresses[socket->probes++ % socket->server.address_count];
}

static void send_for_tunnel(struct dtls_pipe *pipe, struct bytes datagram)
{
	struct client_socket *socket = container_of(pipe, struct client_socket, tunnel.pipe);

	send_to(socket, socket->has_peer ? &socket->peer : next_address(socket), datagram,
		bytes_of(NULL, 0));
}

int client_socket_open(struct client_socket *socket, const char *url,
		       const struct yodel_options *options, struct error *error)
{
	int failure = url_resolve(&socket->server, url, error);

	if (failure)
		return failure;
	if (!url_is_datagram(socket->server.scheme))
		return error_set(error, -EPROTONOSUPPORT,
				 "this client needs a udp:// or dtls:// listener");
	failure = tunnel_init(&socket->tunnel, &socket->server, options, error);
	if (failure)
		return failure;
	socket->tunnel.pipe.send = send_for_tunnel;
	socket->fd = open_for(&socket->server);
	if (socket->fd >= 0)
		return 0;
	tunnel_destroy(&socket->tunnel);
	return error_set(error, socket->fd, "cannot open a socket: %s", strerror(-socket->fd));
}

void client_socket_close(struct client_socket *socket)
{
	tunnel_destroy(&socket->tunnel);
	close(socket->fd);
}

/* The state machine's repeats also time the handshake's. If it stalls, the attempt times out. */
static void probe_tunnel(struct client_socket *socket, const struct client *client,
			 struct bytes hello)
{
	struct tunnel *tunnel = &socket->tunnel;

	if (!tunnel->pipe.ssl || !wire_id_equal(&socket->attempt, &client->nonce)) {
		tunnel_end(tunnel);
		socket->attempt = client->nonce;
		socket->has_peer = false;
		tunnel_begin(tunnel);
	} else if (tunnel_is_established(tunnel)) {
		dtls_pipe_write(&tunnel->pipe, hello, bytes_of(NULL, 0));
	} else {
		dtls_pipe_shake_hands(&tunnel->pipe);
	}
}

void client_socket_probe(struct client_socket *socket, const struct client *client,
			 struct bytes hello)
{
	if (socket->tunnel.context)
		probe_tunnel(socket, client, hello);
	else
		send_to(socket, next_address(socket), hello, bytes_of(NULL, 0));
}

void client_socket_send(struct client_socket *socket, struct bytes head, struct bytes body)
{
	if (!socket->tunnel.context)
		send_to(socket, &socket->peer, head, body);
	else if (tunnel_is_established(&socket->tunnel))
		dtls_pipe_write(&socket->tunnel.pipe, head, body);
}

static void pass_on_step(struct tunnel *tunnel, struct client *client, enum dtls_step step,
			 uint64_t now_ns)
{
	uint32_t reason = step == DTLS_ENDED ? YODEL_REASON_RESET : YODEL_REASON_BAD_SERVER;
	struct error why;

	if (step != DTLS_ENDED && step != DTLS_FAILED)
		return;
	if (tunnel_explain(tunnel, &why))
		reason = YODEL_REASON_CERTIFICATE;
	dtls_pipe_close(&tunnel->pipe);
	client_lose_path(client, cause_of(reason, "%s", why.text),
			 reason != YODEL_REASON_CERTIFICATE, now_ns);
}

static void pass_through_tunnel(struct tunnel *tunnel, struct client *client, struct bytes datagram,
				uint64_t now_ns)
{
	uint8_t buffer[DTLS_PAYLOAD_MAX];
	struct bytes payload;
	enum dtls_step step = DTLS_DONE;

	tunnel->pipe.input = datagram;
	if (!tunnel_is_established(tunnel)) {
		step = dtls_pipe_shake_hands(&tunnel->pipe);
		if (step == DTLS_DONE)
			client_hurry(client);
	} else if (dtls_record_peek(datagram).kind == DTLS_CLEAR_ALERT) {
		client_doubt(client, now_ns);
	}
	while (step == DTLS_DONE &&
	       (step = dtls_pipe_read(&tunnel->pipe, buffer, &payload)) == DTLS_DONE)
		client_receive(client, payload, now_ns);
	tunnel->pipe.input.len = 0;
	pass_on_step(tunnel, client, step, now_ns);
}

static bool is_same_address(const struct url_address *a, const struct url_address *b)
{
	struct endpoint first = endpoint_from_socket(&a->ip), second = endpoint_from_socket(&b->ip);

	return endpoint_equal(&first, &second);
}

/* A handshake believes what it is sent, so the tunnel hears only the first address to answer. */
static bool tunnel_hears(struct client_socket *socket, const struct url_address *sender)
{
	for (unsigned i = 0; !socket->has_peer && i < socket->server.address_count; i++) {
		socket->peer = socket->server.addresses[i];
		socket->has_peer = is_same_address(&socket->peer, sender);
	}
	return socket->tunnel.pipe.ssl && socket->has_peer &&
	       is_same_address(&socket->peer, sender);
}

/* Who sent a plain datagram is not checked: what proves it is the unguessable id that it has. */
static void pass_on(struct client_socket *socket, struct client *client,
		    const struct mmsghdr *header, uint64_t now_ns)
{
	const struct msghdr *message = &header->msg_hdr;
	struct bytes datagram = bytes_of(message->msg_iov->iov_base, header->msg_len);
	const struct url_address sender = { .ip = *(const union socket_address *)message->msg_name,
					    .len = message->msg_namelen };

	if (message->msg_flags & MSG_TRUNC)
		return;
	socket->refusals = 0;
	if (socket->tunnel.context) {
		if (tunnel_hears(socket, &sender))
			pass_through_tunnel(&socket->tunnel, client, datagram, now_ns);
		return;
	}
	if (client->state == CLIENT_AWAITING_COOKIE)
		socket->peer = sender;
	if (datagram.len <= WIRE_DATAGRAM_MAX)
		client_receive(client, datagram, now_ns);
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
