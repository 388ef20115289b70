/* What both engines are built on: a worker's listeners, its connections and its UDP sender.
 *
 * Threading: it belongs to one worker.
 * Ownership: an engine embeds it, and borrows the listeners' descriptors through it.
 */
#pragma once

#include "tls/link.h"
#include "uring/connection.h"
#include "uring/udp_receive.h"
#include "uring/udp_send.h"
#include "worker/engine.h"

#define ACCEPT_FLAGS (SOCK_NONBLOCK | SOCK_CLOEXEC)

struct sockets {
	struct engine engine;
	struct transport transport; /* embedded, so that a session leads to its engine */
	struct porter porter;
	struct shard *shard;
	int wake_fd;
	struct pool connections;
	/* With a tls:// listener. A link has its connection's index, and its slot is never taken.
	 */
	struct tls_worker *tls;
	struct pool links;
	struct pool files; /* of struct open_file */

	/* These have a bit for each listener. The engine makes `watched` follow `wanted`. */
	uint64_t wanted;
	uint64_t watched;
	uint64_t resting; /* not wanted until `rest` fires */
	uint64_t leaving; /* not wanted any more, but a client that they have accepted is served */
	struct timer rest;

	int listener_fds[LISTENERS_MAX];
	struct udp_receiver receivers[LISTENERS_MAX];
	struct udp_sender sender;
};

/* `sockets` starts zeroed. The transport's flush() first sees a connection in the turn that
 * accepted it. */
int sockets_init(struct sockets *sockets, const struct engine_setup *setup,
		 const struct engine_ops *ops, const struct transport *transport,
		 struct error *error);
/* Once every connection has been released. */
void sockets_destroy(struct sockets *sockets);

/* Whether a new descriptor is one of the last few, which clients may not have. */
bool descriptor_is_reserved(int fd);
/* Takes over a descriptor that a listener gave, and serves its client, refuses it, or hands it
 * to another worker. */
void sockets_admit(struct sockets *sockets, unsigned listener, int fd);
/* Accepts a burst of clients. If the kernel cannot, the listener rests for a moment. */
void sockets_accept(struct sockets *sockets, unsigned listener);

/* Ends the stream and frees its slot. Closing the descriptor is left to the engine. */
void sockets_release(struct sockets *sockets, struct connection *connection);
/* Calls `release` on each connection that remains. No send may be in the kernel's hands. */
void sockets_release_all(struct sockets *sockets, void (*release)(struct connection *connection));

/* The end of a turn, once its sends are with the kernel. */
static inline void sockets_shake_hands(struct sockets *sockets)
{
	if (sockets->tls)
		tls_worker_shake_hands(sockets->tls);
}

static inline struct tls_link *connection_link(const struct connection *connection)
{
	const struct sockets *sockets =
		container_of(connection->stream.session.transport, struct sockets, transport);

	return pool_at(&sockets->links, pool_index(&sockets->connections, connection));
}

/* For struct engine_ops. */
void sockets_send(struct engine *engine, const struct flow *flow, struct bytes head,
		  struct bytes body);
int sockets_equip(struct engine *engine, unsigned listener, int fd, struct error *error);
void sockets_listen(struct engine *engine, uint64_t listeners);
bool sockets_unlisten(struct engine *engine, uint64_t listeners);
void sockets_stop_accepting(struct engine *engine);

static inline const struct listener *sockets_listener(const struct sockets *sockets, unsigned index)
{
	return &sockets->shard->hub->listeners[index];
}
