#include "uring/sockets.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/door.h"
#include "uring/open_file.h"

#define ACCEPT_BURST 64
#define ACCEPT_REST_NS (50 * NS_PER_MS)
/* Clients leave an eighth of the descriptors, up to this many, for the control socket, for a
 * switch of mode, and for accepting other clients in order to refuse them. */
#define RESERVED_DESCRIPTORS_MAX 64

/* Tries before the engine watches again, since a request that fails would wake SQPOLL's thread. */
static void end_rest(struct timer *timer)
{
	struct sockets *sockets = container_of(timer, struct sockets, rest);
	uint64_t rested = sockets->resting;

	sockets->wanted |= rested;
	sockets->resting = 0;
	listeners_for_each (index, rested)
		sockets_accept(sockets, index);
}

/* The listener stays readable, so trying again at once would spin. */
static void begin_rest(struct sockets *sockets, unsigned listener)
{
	struct shard *shard = sockets->shard;

	if (!sockets->resting)
		wheel_arm(&shard->wheel, &sockets->rest, shard->now_ns + ACCEPT_REST_NS);
	sockets->wanted &= ~listener_bit(listener);
	sockets->resting |= listener_bit(listener);
	shard_count(shard, accept_pauses, 1);
}

static bool prepare_tls(struct sockets *sockets, const struct listener *listener)
{
	if (sockets->tls || !listener->is_secure || listener->kind != LISTENER_TCP)
		return true;
	if (pool_init(&sockets->links, sizeof(struct tls_link), sockets->connections.capacity))
		return false;
	sockets->tls = tls_worker_new(sockets->shard);
	if (!sockets->tls) {
		pool_destroy(&sockets->links);
		sockets->links = (struct pool){ 0 };
	}
	return sockets->tls;
}

/* A socket that passes from one listener to another brings its count of drops along. */
static uint32_t drops_seen_on(const struct sockets *sockets, int fd)
{
	listeners_for_each (index, sockets->wanted)
		if (sockets->listener_fds[index] == fd)
			return sockets->receivers[index].kernel_drops;
	return 0;
}

int sockets_equip(struct engine *engine, unsigned listener, int fd, struct error *error)
{
	struct sockets *sockets = container_of(engine, struct sockets, engine);

	sockets->receivers[listener] = (struct udp_receiver){
		.shard = sockets->shard,
		.listener = sockets_listener(sockets, listener),
		.kernel_drops = drops_seen_on(sockets, fd),
	};
	sockets->listener_fds[listener] = fd;
	if (prepare_tls(sockets, sockets_listener(sockets, listener)))
		return 0;
	return error_set(error, -ENOMEM,
			 "no memory for %" PRIu32 " TLS connections; lower limits.connections",
			 sockets->connections.capacity);
}

static int make_pools(struct sockets *sockets, const struct settings *settings, struct error *error)
{
	sockets->shard->session_pools[SESSIONS_ON_STREAMS] = (struct session_pool){
		&sockets->connections, offsetof(struct connection, stream.session), stream_client_of
	};
	if (!pool_init(&sockets->connections, sizeof(struct connection),
		       (uint32_t)settings->connections + ADMIN_SESSIONS_MAX) &&
	    !pool_init(&sockets->files, sizeof(struct open_file), (uint32_t)settings->files))
		return 0;
	return error_set(error, -ENOMEM,
			 "no memory for %" PRIu64 " connections and %" PRIu64
			 " files; lower limits.connections or limits.files",
			 settings->connections, settings->files);
}

static struct endpoint peer_of(const struct listener *listener, int fd)
{
	union socket_address address;
	/* Unlike getpeername(), SO_PEERNAME also names a peer that has already reset the
	 * connection. It wants the exact size of the address. */
	socklen_t len = ip_is_v4(&listener->endpoint.ip) ? sizeof(address.v4) : sizeof(address.v6);

	if (listener->kind == LISTENER_UNIX ||
	    getsockopt(fd, SOL_SOCKET, SO_PEERNAME, &address, &len))
		return (struct endpoint){ 0 };
	return endpoint_from_socket(&address);
}

/* An idle connection has no room for a second address, so the kernel is asked for a proxy's. */
static void review(struct session *session)
{
	struct connection *connection = container_of(session, struct connection, stream.session);
	struct endpoint proxy;

	stream_review(session);
	if (!connection->stream.is_relayed || session->state == SESSION_ABORTED)
		return;
	proxy = peer_of(&session->shard->hub->listeners[session->listener], connection->fd);
	if (screen_cuts_off(session->shard, &proxy.ip))
		session_abort(session);
}

static bool open_connection(struct sockets *sockets, const struct listener *listener, int fd,
			    struct writer *parting)
{
	struct connection *connection = pool_take(&sockets->connections);
	struct endpoint peer = peer_of(listener, fd);

	if (!connection) {
		door_put_parting(listener, refuse(sockets->shard, REFUSAL_SERVER_FULL), parting);
		return false;
	}
	*connection = (struct connection){ .fd = fd, .generation = connection->generation };
	if (!stream_open(&connection->stream, sockets->shard, &sockets->transport, listener, &peer,
			 parting)) {
		pool_give(&sockets->connections, connection);
		return false;
	}
	connection->is_secure = listener->is_secure;
	if (connection->is_secure)
		tls_link_init(connection_link(connection), sockets->tls, &connection->stream);
	connection_mark_dirty(connection);
	return true;
}

/* Nothing waits for a client that is turned away, or a flood of them would hold what the limits
 * protect. Its request is discarded first, since to close with input unread sends a reset. */
static void part(int fd, struct bytes words)
{
	uint8_t request[4 * KIB];

	recv(fd, request, sizeof(request), MSG_DONTWAIT);
	send(fd, words.data, words.len, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void serve_or_refuse(struct porter *porter, unsigned listener, int fd)
{
	struct sockets *sockets = container_of(porter, struct sockets, porter);
	uint8_t buffer[PARTING_MAX];
	struct writer parting = writer_over(buffer, sizeof(buffer));

	if (open_connection(sockets, sockets_listener(sockets, listener), fd, &parting))
		return;
	if (parting.len)
		part(fd, writer_bytes(&parting));
	close(fd);
}

int sockets_init(struct sockets *sockets, const struct engine_setup *setup,
		 const struct engine_ops *ops, const struct transport *transport,
		 struct error *error)
{
	struct shard *shard = setup->shard;
	int rc;

	sockets->engine.ops = ops;
	sockets->transport = *transport;
	sockets->transport.review = review;
	sockets->porter.admit = serve_or_refuse;
	shard->balance.porter = &sockets->porter;
	sockets->shard = shard;
	sockets->wake_fd = setup->wake_fd;
	sockets->sender.shard = shard;
	sockets->engine.listener_fds = sockets->listener_fds;
	sockets->engine.listening = &sockets->wanted;
	sockets->sender.listener_fds = sockets->listener_fds;
	timer_init(&sockets->rest, end_rest);
	rc = make_pools(sockets, shard->settings, error);
	listeners_for_each (i, shard->open_listeners)
		if (!rc)
			rc = sockets_equip(&sockets->engine, i, setup->listener_fds[i], error);
	sockets_listen(&sockets->engine, shard->open_listeners);
	if (rc)
		sockets_destroy(sockets);
	return rc;
}

void sockets_destroy(struct sockets *sockets)
{
	timer_cancel(&sockets->rest);
	pool_destroy(&sockets->connections);
	pool_destroy(&sockets->files);
	pool_destroy(&sockets->links);
	tls_worker_free(sockets->tls);
}

/* The kernel gives out the lowest free descriptor, so a high one means that few are left. The
 * limit is read each time since an operator can change it while we run. */
bool descriptor_is_reserved(int fd)
{
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	return (rlim_t)fd >= limit.rlim_cur - MIN(limit.rlim_cur / 8, RESERVED_DESCRIPTORS_MAX);
}

/* The admin service matters most when all else is full, and a stuck worker looks like an idle one.
 */
void sockets_admit(struct sockets *sockets, unsigned listener, int fd)
{
	bool is_admin = sockets_listener(sockets, listener)->service->is_admin;
	bool is_reserved = !is_admin && descriptor_is_reserved(fd);

	shard_count(sockets->shard, refused_descriptors, is_reserved);
	if (is_reserved || !((sockets->wanted | sockets->leaving) & listener_bit(listener)))
		close(fd);
	else if (is_admin || !balance_hand_over(sockets->shard, listener, fd))
		serve_or_refuse(&sockets->porter, listener, fd);
}

void sockets_accept(struct sockets *sockets, unsigned listener)
{
	for (unsigned i = 0; i < ACCEPT_BURST && sockets->wanted & listener_bit(listener); i++) {
		int fd = accept4(sockets->listener_fds[listener], NULL, NULL, ACCEPT_FLAGS);

		if (fd >= 0)
			sockets_admit(sockets, listener, fd);
		else if (errno == EAGAIN)
			return;
		else if (errno != ECONNABORTED)
			begin_rest(sockets, listener);
	}
}

void sockets_release(struct sockets *sockets, struct connection *connection)
{
	connection->generation++;
	if (connection->is_secure)
		tls_link_destroy(connection_link(connection));
	stream_destroy(&connection->stream);
	pool_give(&sockets->connections, connection);
}

void sockets_release_all(struct sockets *sockets, void (*release)(struct connection *connection))
{
	for (uint32_t i = 0; i < sockets->connections.touched; i++) {
		struct connection *connection = pool_at(&sockets->connections, i);

		if (!connection->stream.session.id)
			continue;
		if (connection->offered)
			stream_sent(&connection->stream, 0);
		release(connection);
	}
}

void sockets_send(struct engine *engine, const struct flow *flow, struct bytes head,
		  struct bytes body)
{
	udp_queue(&container_of(engine, struct sockets, engine)->sender, flow, head, body);
}

void sockets_listen(struct engine *engine, uint64_t listeners)
{
	container_of(engine, struct sockets, engine)->wanted |= listeners;
}

/* A last burst, since closing a socket resets the clients that wait in its queue. */
bool sockets_unlisten(struct engine *engine, uint64_t listeners)
{
	struct sockets *sockets = container_of(engine, struct sockets, engine);

	listeners_for_each (index, sockets->wanted & listeners)
		if (sockets_listener(sockets, index)->kind != LISTENER_UDP)
			sockets_accept(sockets, index);
	sockets->wanted &= ~listeners;
	sockets->resting &= ~listeners;
	sockets->leaving = sockets->watched & listeners;
	return !sockets->leaving;
}

void sockets_stop_accepting(struct engine *engine)
{
	struct sockets *sockets = container_of(engine, struct sockets, engine);

	sockets->resting = 0;
	listeners_for_each (index, sockets->wanted)
		if (sockets_listener(sockets, index)->kind != LISTENER_UDP)
			sockets->wanted &= ~listener_bit(index);
}
