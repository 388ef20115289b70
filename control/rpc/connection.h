/* One client of the control socket. It never blocks, and holds at most one request and one
 * response: a client that does not read is not read.
 *
 * Ownership: a connection borrows its descriptor.
 */
#pragma once

#include "control/rpc/request.h"

#define RPC_REQUEST_MAX (64 * KIB)

struct connection {
	int fd;
	uint64_t active_ns; /* when it connected, or last finished a request */
	char *response; /* NULL once it is all sent */
	size_t response_len, sent;
	bool is_ending; /* nothing more is read */
	size_t request_len;
	char request[RPC_REQUEST_MAX];
};

/* NULL when out of memory. */
struct connection *connection_new(int fd);
void connection_free(struct connection *connection);

/* What to poll for. */
short connection_events(const struct connection *connection);
/* Answers at most one request. Returns false when the connection is over. */
bool connection_serve(struct connection *connection, const struct rpc_service *service);

/* Tells a client why it is about to be closed, if its socket has room. */
void connection_refuse(int fd, enum rpc_code code, const char *message);
/* The same, with no allocation, and counted. */
void connection_refuse_for_memory(int fd, const struct rpc_service *service);
