/* The control socket's server.
 *
 * Threading: it runs on the control thread, and so do the handlers, one at a time.
 */
#pragma once

#include "control/rpc/request.h"

/* A further client takes the place of the one that has been quiet for longest. */
#define RPC_CLIENTS_MAX 64

struct rpc_server;
struct unix_listener;

/* An empty path is the default place; any other must outlive the server. `group` may be -1. */
int rpc_server_open(const char *path, int group, struct rpc_server **opened, struct error *error);
void rpc_server_close(struct rpc_server *server);

const char *rpc_server_path(const struct rpc_server *server);
const struct unix_listener *rpc_server_listener(const struct rpc_server *server);

/* For a handler, whose answer is then the last: the other clients are told to connect again. */
void rpc_server_retire(struct rpc_server *server);

/* Serves until `interrupt_fd` is readable, or it has retired. */
void rpc_server_run(struct rpc_server *server, const struct rpc_service *service, int interrupt_fd);
