#include "uring/listen.h"

#include <errno.h>
#include <limits.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>
#include <sys/stat.h>
#include <unistd.h>

#include "uring/inherit.h"
#include "uring/patience.h"

/* The kernel doubles this, and then holds some 10,000 small datagrams: enough for a switch. */
#define UDP_BUFFER_BYTES (4 << 20)
/* Without a cap the kernel takes megabytes for a stalled reader, outside limits.memory. */
#define TCP_UNSENT_BYTES (128 << 10)

struct socket_option {
	int level, name, value;
};

/* Accepted connections inherit these. A peer that vanished is noticed within two minutes. */
static const struct socket_option tcp_options[] = {
	{ SOL_SOCKET, SO_REUSEADDR, 1 },
	{ IPPROTO_TCP, TCP_NODELAY, 1 },
	{ IPPROTO_TCP, TCP_NOTSENT_LOWAT, TCP_UNSENT_BYTES },
	{ SOL_SOCKET, SO_KEEPALIVE, 1 },
	{ IPPROTO_TCP, TCP_KEEPIDLE, 60 },
	{ IPPROTO_TCP, TCP_KEEPINTVL, 10 },
	{ IPPROTO_TCP, TCP_KEEPCNT, 6 },
};

static int set_option(int fd, int level, int name, int value)
{
	return setsockopt(fd, level, name, &value, sizeof(value)) ? -errno : 0;
}

static int configure_tcp(int fd)
{
	int rc = 0;

	for (size_t i = 0; !rc && i < ARRAY_SIZE(tcp_options); i++)
		rc = set_option(fd, tcp_options[i].level, tcp_options[i].name,
				tcp_options[i].value);
	return rc;
}

/* Only CAP_NET_ADMIN may pass the system's ceiling; others get as much as it allows. */
static void grow_buffer(int fd, int forced_option, int option)
{
	if (set_option(fd, SOL_SOCKET, forced_option, UDP_BUFFER_BYTES))
		set_option(fd, SOL_SOCKET, option, UDP_BUFFER_BYTES);
}

static int configure_udp(int fd, const struct ip *ip)
{
	int rc = set_option(fd, SOL_SOCKET, SO_RXQ_OVFL, 1);

	if (!rc)
		rc = set_option(fd, SOL_UDP, UDP_GRO, 1);
	grow_buffer(fd, SO_RCVBUFFORCE, SO_RCVBUF);
	grow_buffer(fd, SO_SNDBUFFORCE, SO_SNDBUF);
	if (rc || !ip_is_wildcard(ip))
		return rc;
	if (ip_is_v4(ip))
		return set_option(fd, IPPROTO_IP, IP_PKTINFO, 1);
	return set_option(fd, IPPROTO_IPV6, IPV6_RECVPKTINFO, 1);
}

static int configure(int fd, const struct listener *listener)
{
	const struct ip *ip = &listener->endpoint.ip;
	int rc = listener->kind == LISTENER_TCP ? configure_tcp(fd) : configure_udp(fd, ip);

	if (!rc && !ip_is_v4(ip))
		rc = set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 1);
	if (!rc && listener->address_is_foreign)
		rc = set_option(fd, IPPROTO_IP, IP_FREEBIND, 1);
	return rc;
}

/* Only one owner's sockets can share a port. Returns a descriptor or -errno. */
static int open_socket(const struct listener *listener, bool shares_port, uid_t owner)
{
	union socket_address address;
	socklen_t len = endpoint_to_socket(&listener->endpoint, &address);
	int type = listener->kind == LISTENER_TCP ? SOCK_STREAM : SOCK_DGRAM;
	int fd = socket(address.any.sa_family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	int rc;

	if (fd < 0)
		return -errno;
	rc = configure(fd, listener);
	if (!rc && shares_port)
		rc = set_option(fd, SOL_SOCKET, SO_REUSEPORT, 1);
	if (!rc && owner != geteuid() && fchown(fd, owner, (gid_t)-1))
		rc = -errno;
	if (!rc && (bind(fd, &address.any, len) || (type == SOCK_STREAM && listen(fd, INT_MAX))))
		rc = -errno;
	if (rc)
		close(fd);
	return rc ? rc : fd;
}

static void inherit_sockets(struct listen_sockets *sockets, const struct listener *listener,
			    unsigned workers)
{
	union socket_address address;
	socklen_t len = endpoint_to_socket(&listener->endpoint, &address);
	int type = listener->kind == LISTENER_TCP ? SOCK_STREAM : SOCK_DGRAM, fd;

	while (sockets->count < workers && (fd = inherit_take(type, &address, len)) >= 0)
		sockets->fds[sockets->count++] = fd;
}

/* They may be server.user's, from a reload. The kernel takes a funnel only once a port has had two
 * sockets. */
static int add_to_inherited(struct listen_sockets *sockets, const struct listener *listener,
			    unsigned workers)
{
	struct stat first;

	if (fstat(sockets->fds[0], &first))
		return -errno;
	inherit_funnel(sockets->fds[0]);
	if (sockets->count < workers)
		listen_offer_port(sockets);
	while (sockets->count < workers) {
		int fd = open_socket(listener, true, first.st_uid);

		if (fd < 0)
			return fd;
		sockets->fds[sockets->count++] = fd;
		inherit_funnel(fd);
	}
	return 0;
}

/* The first socket takes the port without SO_REUSEPORT, which fails if anybody else has it. Only
 * then is the port opened to the other workers' sockets. */
static int open_sockets(struct listen_sockets *sockets, const struct listener *listener,
			unsigned workers, bool is_beside)
{
	unsigned tries = 0;
	int fd;

	do
		fd = open_socket(listener, is_beside, geteuid());
	while (fd == -EADDRINUSE && patience_wait(&tries));

	while (fd >= 0) {
		sockets->fds[sockets->count++] = fd;
		if (sockets->count == workers)
			return 0;
		if (set_option(fd, SOL_SOCKET, SO_REUSEPORT, 1))
			return -errno;
		fd = open_socket(listener, true, geteuid());
	}
	return fd;
}

static int explain(const struct listener *listener, int rc, struct error *error)
{
	const char *url = listener->url;

	switch (-rc) {
	case EADDRINUSE:
		return error_set(error, rc,
				 "%s: the port is already in use; stop the program that has it "
				 "('ss -%clnp sport = %u' names it), or change listen.%s",
				 url, listener->kind == LISTENER_TCP ? 't' : 'u',
				 listener->endpoint.port, listener->service->name);
	case EADDRNOTAVAIL:
		return error_set(error, rc,
				 "%s: no interface has this address; give listen.%s one that "
				 "'ip address' shows",
				 url, listener->service->name);
	case EACCES:
		return error_set(error, rc,
				 "%s: permission denied; use a port above 1023, or grant "
				 "CAP_NET_BIND_SERVICE",
				 url);
	case EAFNOSUPPORT:
		return error_set(error, rc, "%s: this kernel has no IPv6; use an IPv4 address",
				 url);
	case EMFILE:
		return error_set(error, rc, "%s: out of file descriptors; raise 'ulimit -n'", url);
	default:
		return error_set(error, rc, "%s: cannot listen: %s", url, strerror(-rc));
	}
}

static int open_shared(struct listen_sockets *sockets, const struct listener *listener,
		       unsigned workers, struct error *error)
{
	int rc = unix_listener_open(&sockets->shared, listener->path, listener->file_mode,
				    listener->file_group, error);

	while (!rc && sockets->count < workers)
		sockets->fds[sockets->count++] = sockets->shared.fd;
	return rc;
}

static int open_port(struct listen_sockets *sockets, const struct listener *listener,
		     unsigned workers, bool is_beside, struct error *error)
{
	int rc = sockets->count ? add_to_inherited(sockets, listener, workers)
				: open_sockets(sockets, listener, workers, is_beside);

	if (!rc)
		return 0;
	listen_close(sockets);
	return explain(listener, rc, error);
}

int listen_open(struct listen_sockets *sockets, const struct listener *listener, unsigned workers,
		struct error *error)
{
	*sockets = (struct listen_sockets){ 0 };
	if (listener->kind == LISTENER_UNIX)
		return open_shared(sockets, listener, workers, error);
	inherit_sockets(sockets, listener, workers);
	return open_port(sockets, listener, workers, false, error);
}

int listen_open_beside(struct listen_sockets *sockets, const struct listener *listener,
		       unsigned workers, struct error *error)
{
	*sockets = (struct listen_sockets){ 0 };
	return open_port(sockets, listener, workers, true, error);
}

/* Those of several workers share it already. */
void listen_offer_port(const struct listen_sockets *sockets)
{
	set_option(sockets->fds[0], SOL_SOCKET, SO_REUSEPORT, 1);
}

void listen_close(struct listen_sockets *sockets)
{
	if (sockets->shared.path)
		unix_listener_close(&sockets->shared);
	else
		for (unsigned i = 0; i < sockets->count; i++)
			close(sockets->fds[i]);
	sockets->count = 0;
}
