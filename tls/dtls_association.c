/* An association's life, and its records. */
#include "core/sources.h"
#include "tls/dtls_server.h"

/* An id is a slot of the pool, below the number of times that the slot has been taken. */
#define ID_SLOT_BITS 32

static void send_record(struct dtls_pipe *pipe, struct bytes datagram)
{
	struct association *association = container_of(pipe, struct association, pipe);

	datagram_send_bare(association->server->shard, &association->flow, datagram);
}

uint64_t association_hash(const struct dtls_server *server, const struct flow *flow)
{
	const struct {
		struct ip remote, local;
		uint16_t port, listener;
		uint32_t scope;
	} key = { flow->remote.ip, flow->local, flow->remote.port, (uint16_t)flow->listener->index,
		  flow->scope };

	return hub_hash(server->shard->hub, bytes_of(&key, sizeof(key)));
}

struct association *association_find(struct dtls_server *server, const struct flow *flow,
				     uint64_t hash)
{
	table_for_each (node, &server->by_flow, hash) {
		struct association *association = container_of(node, struct association, in_table);

		if (flow_is_same_path(&association->flow, flow))
			return association;
	}
	return NULL;
}

/* A client that loses the race for its slot repeats its hello, which then goes to the winner. */
static bool reserve(struct dtls_server *server, uint64_t hash)
{
	struct shard *shard = server->shard;

	if (!dtls_owners_claim(server->owners, hash, shard->index)) {
		shard_count(shard, drop_dtls_busy, 1);
		return false;
	}
	if (hub_reserve(&shard->hub->usage.sessions, 1, shard->settings->connections))
		return true;
	dtls_owners_release(server->owners, hash);
	shard_count(shard, sessions_refused, 1);
	return false;
}

static uint64_t next_id(const struct dtls_server *server, const struct association *slot)
{
	uint64_t uses = slot->flow.association >> ID_SLOT_BITS;

	return (uses + 1) << ID_SLOT_BITS | pool_index(&server->associations, slot);
}

struct association *association_open(struct dtls_server *server, const struct flow *flow,
				     uint64_t hash)
{
	bool is_limited = source_is_limited(server->shard, &flow->remote.ip);
	struct association *association;
	uint64_t id;

	if (is_limited && source_enter(server->shard, &flow->remote.ip))
		return NULL;
	if (!reserve(server, hash)) {
		if (is_limited)
			source_leave(server->shard, &flow->remote.ip);
		return NULL;
	}
	association = pool_take(&server->associations); /* it has a slot for each connection */
	id = next_id(server, association);
	*association = (struct association){ .pipe.send = send_record,
					     .server = server,
					     .flow = *flow,
					     .holds_source = is_limited,
					     .nonce = server->gate.nonce,
					     .heard_ns = server->shard->now_ns };
	association->flow.association = id;
	dtls_pipe_move(&association->pipe, &server->gate.pipe);
	table_insert(&server->by_flow, &server->shard->heap, &association->in_table, hash);
	return association;
}

void association_forget(struct association *association)
{
	struct dtls_server *server = association->server;

	handshakes_remove(association);
	timer_cancel(&association->timer);
	dtls_pipe_close(&association->pipe);
	dtls_owners_release(server->owners, association->in_table.hash);
	table_remove(&server->by_flow, &server->shard->heap, &association->in_table);
	if (association->holds_source)
		source_leave(server->shard, &association->flow.remote.ip);
	pool_give(&server->associations, association);
	server->shard->hub->usage.sessions--;
	shard_count(server->shard, dtls_closed, 1);
}

static void watch_silence(struct timer *timer)
{
	struct association *association = container_of(timer, struct association, timer);
	struct shard *shard = association->server->shard;
	uint64_t expiry_ns = hub_silent_since(shard->hub, association->heard_ns, shard->now_ns) +
			     shard->settings->datagram_timeout_ns;

	if (expiry_ns > shard->now_ns) {
		wheel_arm(&shard->wheel, timer, expiry_ns);
		return;
	}
	shard_count(shard, dtls_expired, 1);
	dtls_pipe_say_goodbye(&association->pipe);
	association_forget(association);
}

/* Only a genuine record is a sign of life, or may say by which hop to answer. Returns false if
 * the input had nothing for the association. */
static bool serve_records(struct association *association, struct next_hop hop)
{
	struct dtls_server *server = association->server;
	struct datagram opened = { .flow = association->flow };
	bool was_genuine = false;
	enum dtls_step step;

	opened.flow.hop = hop;
	while ((step = dtls_pipe_read(&association->pipe, server->payload, &opened.payload)) ==
	       DTLS_DONE) {
		was_genuine = true;
		association->flow.hop = hop;
		association->heard_ns = server->shard->now_ns;
		opened.flow.listener->service->receive(server->shard, &opened);
	}
	if (step == DTLS_WAITING)
		return was_genuine;
	if (step == DTLS_ENDED)
		dtls_pipe_say_goodbye(&association->pipe);
	association_forget(association);
	return true;
}

void association_establish(struct association *association)
{
	association->heard_ns = association->server->shard->now_ns;
	timer_cancel(&association->timer);
	timer_init(&association->timer, watch_silence);
	watch_silence(&association->timer);
	serve_records(association, association->flow.hop);
}

void association_receive(struct association *association, const struct datagram *datagram)
{
	association->pipe.input = datagram->payload;
	if (!serve_records(association, datagram->flow.hop))
		shard_count(association->server->shard, drop_dtls_unreadable, 1);
}

/* By id and not by address, so that what was meant for one client never reaches its successor. */
void association_send(struct datagram_layer *layer, const struct flow *flow, struct bytes head,
		      struct bytes body)
{
	struct dtls_server *server = container_of(layer, struct dtls_server, layer);
	struct association *association =
		pool_at(&server->associations, (uint32_t)flow->association);

	if (!association->pipe.ssl || association->flow.association != flow->association ||
	    !dtls_pipe_write(&association->pipe, head, body))
		shard_count(server->shard, drop_dtls_unsent, 1);
}
