#include "control/rpc/server.h"

#include <errno.h>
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
	bool accept_failed;
	bool is_retired;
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
	*opened = server;
	return 0;
}

static void drop_client(struct rpc_server *server, unsigned index)
{
	close(server->clients[index]->fd);
	connection_free(server->clients[index]);
	server->clients[index] = server->clients[--server->client_count];
}

void rpc_server_close(struct rpc_server *server)
{
	while (server->client_count)
		drop_client(server, 0);
	unix_listener_close(&server->listener);
	free(server);
}

const char *rpc_server_path(const struct rpc_server *server)
{
	return server->listener.path;
}

const struct unix_listener *rpc_server_listener(const struct rpc_server *server)
{
	return &server->listener;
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

static bool admit(struct rpc_server *server, const struct rpc_service *service, int fd)
{
	struct connection *connection;
	struct error error;

	if (access_check(fd, server->group, &error)) {
		log_debug("control socket: %s", error.text);
		connection_refuse(fd, RPC_DENIED, error.text);
		return false;
	}
	connection = connection_new(fd);
	if (!connection) {
		connection_refuse_for_memory(fd, service);
		return false;
	}
	if (server->client_count == RPC_CLIENTS_MAX)
		drop_quietest(server);
	server->clients[server->client_count++] = connection;
	return true;
}

static void accept_client(struct rpc_server *server, const struct rpc_service *service)
{
	int fd = accept4(server->listener.fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

	if (fd < 0 && errno == EMFILE && server->client_count)
		drop_quietest(server);
	else if (fd < 0)
		server->accept_failed = errno != EAGAIN;
	else if (!admit(server, service, fd))
		close(fd);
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

void rpc_server_retire(struct rpc_server *server)
{
	server->is_retired = true;
}

static void dismiss_clients(struct rpc_server *server, const struct connection *last_served)
{
	for (unsigned i = 0; i < server->client_count; i++)
		if (server->clients[i] != last_served && !server->clients[i]->response)
			connection_refuse(server->clients[i]->fd, RPC_BUSY,
					  "yodeld has been upgraded; connect again");
}

/* From the last, because dropping a client moves the last into its place. */
static void serve_clients(struct rpc_server *server, const struct rpc_service *service,
			  const struct pollfd *fds)
{
	for (unsigned i = server->client_count; !server->is_retired && i-- > 0;) {
		bool stays = !fds[i].revents || connection_serve(server->clients[i], service);

		if (server->is_retired)
			dismiss_clients(server, server->clients[i]);
		if (!stays)
			drop_client(server, i);
	}
}

void rpc_server_run(struct rpc_server *server, const struct rpc_service *service, int interrupt_fd)
{
	struct pollfd fds[POLL_CLIENTS + RPC_CLIENTS_MAX];

	for (;;) {
		wait_for_events(server, interrupt_fd, fds);
		if (fds[POLL_INTERRUPT].revents)
			return;
		serve_clients(server, service, fds + POLL_CLIENTS);
		if (server->is_retired)
			return;
		if (fds[POLL_LISTENER].revents)
			accept_client(server, service);
	}
}
