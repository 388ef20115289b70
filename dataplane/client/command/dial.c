#include "client/command/dial.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <sys/time.h>
#include <unistd.h>

/* A whole window of replies has to fit. The kernel caps this at net.core.rmem_max. */
#define DATAGRAM_BUFFER_BYTES (4 * MIB)

struct error dial_failure_text(int number)
{
	struct error words;

	if (number == ECONNREFUSED || number == ENOENT)
		error_format(&words,
			     "nothing is listening there; check the URL, and that yodeld runs");
	else if (number == EMFILE)
		error_format(&words, "out of file descriptors; raise 'ulimit -Hn'");
	else
		error_format(&words, "%s", strerror(number == EINPROGRESS ? ETIMEDOUT : number));
	return words;
}

static int dial_address(enum url_scheme scheme, const struct url_address *address,
			uint64_t timeout_ns)
{
	const struct timeval timeout = { (time_t)(timeout_ns / NS_PER_S),
					 (suseconds_t)(timeout_ns % NS_PER_S / NS_PER_US) };
	int type = url_is_datagram(scheme) ? SOCK_DGRAM : SOCK_STREAM;
	int fd = socket(address->ip.any.sa_family, type | SOCK_CLOEXEC, 0);
	int failure;

	if (fd < 0)
		return -errno;
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
	if (scheme == URL_TCP)
		setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	if (url_is_datagram(scheme))
		setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &(int){ DATAGRAM_BUFFER_BYTES }, sizeof(int));
	if (connect(fd, &address->ip.any, address->len) == 0)
		return fd;
	failure = -errno;
	close(fd);
	return failure;
}

int dial(const struct url *url, uint64_t timeout_ns, struct error *error)
{
	int fd = -EDESTADDRREQ;

	for (unsigned i = 0; i < url->address_count && fd < 0; i++)
		fd = dial_address(url->scheme, &url->addresses[i], timeout_ns);
	if (fd < 0)
		*error = dial_failure_text(-fd);
	return fd;
}
