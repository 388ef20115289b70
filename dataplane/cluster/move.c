#include "cluster/move.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/address.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"
#include "cluster/connection.h"

/* Longer than an election, and shorter than the default of cluster.wait. */
#define STRANDED_NS (10 * NS_PER_S)

static bool get_own_end(natsConnection *nats, struct endpoint *end)
{
	char *ip = NULL;
	int port = 0;
	bool is_known =
		!natsConnection_GetLocalIPAndPort(nats, &ip, &port) && !ip_parse(ip, &end->ip);

	free(ip);
	end->port = (uint16_t)port;
	return is_known;
}

static bool is_tcp_from(int fd, const struct endpoint *end)
{
	union socket_address address = { 0 };
	int protocol = 0;
	socklen_t address_len = sizeof(address), protocol_len = sizeof(protocol);
	struct endpoint found;

	if (getsockopt(fd, SOL_SOCKET, SO_PROTOCOL, &protocol, &protocol_len) ||
	    protocol != IPPROTO_TCP || getsockname(fd, &address.any, &address_len))
		return false;
	found = endpoint_from_socket(&address);
	return endpoint_equal(&found, end);
}

/* libnats may close `fd` at any time, and a client then get its number. A copy cannot change. */
static bool shut_down_if_from(int fd, const struct endpoint *end)
{
	int copy = is_tcp_from(fd, end) ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1;
	bool is_shut;

	if (copy < 0)
		return false;
	is_shut = is_tcp_from(copy, end) && shutdown(copy, SHUT_RDWR) == 0;
	close(copy);
	return is_shut;
}

/* libnats then dials its next server. This is all that natsConnection_Reconnect() does, but 3.4
 * lacks that, and tells only the socket's address, which no client's connection can have. */
static bool hang_up(natsConnection *nats)
{
	struct endpoint end;
	DIR *fds = get_own_end(nats, &end) ? opendir("/proc/self/fd") : NULL;
	bool is_shut = false;
	uint64_t fd;

	if (!fds)
		return false;
	for (const struct dirent *entry; !is_shut && (entry = readdir(fds));)
		is_shut =
			!units_parse_count(entry->d_name, &fd) && shut_down_if_from((int)fd, &end);
	closedir(fds);
	return is_shut;
}

void move_if_stranded(struct cluster *cluster, bool was_answered, uint64_t *unanswered_since_ns)
{
	uint64_t now_ns = clock_now_ns();

	if (was_answered || !cluster->is_connected) {
		*unanswered_since_ns = 0;
		return;
	}
	*unanswered_since_ns = *unanswered_since_ns ?: now_ns;
	if (now_ns - *unanswered_since_ns < STRANDED_NS)
		return;
	*unanswered_since_ns = 0;
	if (connection_count_servers(cluster) > 1 && hang_up(cluster->nats))
		log_warning("the stream has been out of reach for %s; trying another NATS server",
			    units_time_text(STRANDED_NS).text);
}
