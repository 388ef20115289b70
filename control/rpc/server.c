#include "control/rpc/server.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/log.h"
#include "control/rpc/access.h"
#include "control/rpc/connection.h"
#include "control/rpc/place.h"
#include "uring/listen.h"

/* How long to leave a client waiting when there is no descriptor for it. */
#define ACCEPT_RETRY_MS 100

enum {
	POLL_INTERRUPT,
	POLL_LISTENER,
	POLL_CLIENTS,
};

struct rpc_server {
	struct unix_listener listener;
	struct place default_place;
	int group;
	/* Given up when the services' clients have all the other descriptors, which is just when an
	 * operator needs to get in. It is -1 while a client has its place. */
	int spare_fd;
	bool accept_failed;
	struct connection *clients[RPC_CLIENTS_MAX];
	unsigned client_count;
};

static int listen_at(struct rpc_server *server, const char *path, struct error *error)
{
	int status = *path ? 0 : place_prepare(&server->default_place, error);

	if (status)
		return status;
	return unix_listener_open(&server->listener, *path ? path : server->default_place.path,
				  server->group < 0 ? 0600 : 0660, server->group, error);
}

int rpc_server_open(const char *path, int group, struct rpc_server **opened, struct error *error)
{
	struct rpc_server *server = calloc(1, sizeof(*server));
	int status;

	if (!server)
		return error_set(error, -ENOMEM, "out of memory");
	server->group = group;
	status = listen_at(server, path, error);
	if (status) {
		free(server);
		return error_set(error, status,
				 "control socket: %s (server.control sets its place)", error->text);
	}
	server->spare_fd = fcntl(server->listener.fd, F_DUPFD_CLOEXEC, 0);
	*opened = server;
	return 0;
}

/* Replacing the descriptor, rather than closing it, leaves no moment for a worker to take it. */
static void release_fd(struct rpc_server *server, int fd)
{
	if (server->spare_fd < 0)
		server->spare_fd = dup3(server->listener.fd, fd, O_CLOEXEC);
	if (server->spare_fd != fd)
		close(fd);
}

static void drop_client(struct rpc_server *server, unsigned index)
{
	release_fd(server, server->clients[index]->fd);
	connection_free(server->clients[index]);
	server->clients[index] = server->clients[--server->client_count];
}

void rpc_server_close(struct rpc_server *server)
{
	while (server->client_count)
		drop_client(server, 0);
	if (server->spare_fd >= 0)
		close(server->spare_fd);
	unix_listener_close(&server->listener);
	free(server);
}

const char *rpc_server_path(const struct rpc_server *server)
{
	return server->listener.path;
}

static void drop_quietest(struct rpc_server *server)
{
	unsigned quietest = 0;

	for (unsigned i = 1; i < server->client_count; i++)
		if (server->clients[i]->active_ns < server->clients[quietest]->active_ns)
			quietest = i;
	if (!server->clients[quietest]->response)
		connection_refuse(server->clients[quietest]->fd, RPC_BUSY,
				  "too many control clients, and this one was quiet for longest; "
				  "connect again");
	drop_client(server, quietest);
}

static bool admit(struct rpc_server *server, int fd)
{
	struct connection *connection;
	struct error error;

	if (access_check(fd, server->group, &error)) {
		log_debug("control socket: %s", error.text);
		connection_refuse(fd, RPC_DENIED, error.text);
		return false;
	}
	connection = connection_new(fd);
	if (!connection)
		return false;
	if (server->client_count == RPC_CLIENTS_MAX)
		drop_quietest(server);
	server->clients[server->client_count++] = connection;
	return true;
}

static void accept_client(struct rpc_server *server)
{
	int fd = accept4(server->listener.fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

	if (fd < 0 && errno == EMFILE && server->spare_fd >= 0) {
		close(server->spare_fd);
		server->spare_fd = -1;
		fd = accept4(server->listener.fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	}
	server->accept_failed = fd < 0 && errno != EAGAIN;
	if (fd >= 0 && !admit(server, fd))
		release_fd(server, fd);
}

static void wait_for_events(struct rpc_server *server, int interrupt_fd, struct pollfd *fds)
{
	fds[POLL_INTERRUPT] = (struct pollfd){ .fd = interrupt_fd, .events = POLLIN };
	fds[POLL_LISTENER] =
		(struct pollfd){ .fd = server->accept_failed ? -1 : server->listener.fd,
				 .events = POLLIN };
	for (unsigned i = 0; i < server->client_count; i++)
		fds[POLL_CLIENTS + i] = (struct pollfd){
			.fd = server->clients[i]->fd,
			.events = connection_events(server->clients[i]),
		};
	/* A failure leaves every revents at 0, and the caller comes round again. */
	poll(fds, POLL_CLIENTS + server->client_count,
	     server->accept_failed ? ACCEPT_RETRY_MS : -1);
	server->accept_failed = false;
}

void rpc_server_run(struct rpc_server *server, const struct rpc_service *service, int interrupt_fd)
{
	struct pollfd fds[POLL_CLIENTS + RPC_CLIENTS_MAX];

	for (;;) {
		wait_for_events(server, interrupt_fd, fds);
		if (fds[POLL_INTERRUPT].revents)
			return;
		/* From the last, because dropping a client moves the last into its place. */
		for (unsigned i = server->client_count; i-- > 0;)
			if (fds[POLL_CLIENTS + i].revents &&
			    !connection_serve(server->clients[i], service))
				drop_client(server, i);
		if (fds[POLL_LISTENER].revents)
			accept_client(server);
	}
}
