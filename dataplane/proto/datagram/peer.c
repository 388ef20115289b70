#include "proto/datagram/peer.h"

#include "core/sources.h"
#include "proto/datagram/answers.h"
#include "proto/datagram/delivery.h"
#include "proto/datagram/reply.h"
#include "proto/datagram/requests.h"

static struct peer *peer_of_link(struct link *link)
{
	return container_of(link, struct peer, link);
}

static void send_packet(struct link *link, struct bytes head, struct bytes body)
{
	struct peer *peer = peer_of_link(link);

	datagram_send(peer->session.shard, &peer->flow, head, body);
}

static size_t take_requests(struct link *link, struct bytes frames)
{
	return requests_take(peer_of_link(link), frames);
}

static void take_loose_requests(struct link *link, struct bytes frames)
{
	requests_take_loose(peer_of_link(link), frames);
}

static void *alloc_for_link(struct link *link, size_t size)
{
	return session_alloc(&peer_of_link(link)->session, size);
}

static void free_for_link(struct link *link, void *memory)
{
	session_free(&peer_of_link(link)->session, memory);
}

static void count_event(struct link *link, enum link_event event)
{
	static const enum counter counters[LINK_EVENT_COUNT] = {
		[LINK_REPAIRED] = COUNTER_datagram_repairs,
		[LINK_PROBED] = COUNTER_datagram_probes,
		[LINK_PARITY_SENT] = COUNTER_datagram_parity_sent,
		[LINK_RECOVERED] = COUNTER_datagram_parity_recoveries,
		[LINK_DROP_REPEATED] = COUNTER_drop_datagram_repeated,
		[LINK_DROP_STALE] = COUNTER_drop_datagram_stale,
		[LINK_DROP_WINDOW] = COUNTER_drop_datagram_window,
		[LINK_DROP_UNHELD] = COUNTER_drop_datagram_unheld,
	};

	counter_add(&peer_of_link(link)->session.shard->counters, counters[event], 1);
}

static const struct link_ops link_ops = {
	.send = send_packet,
	.deliver = take_requests,
	.deliver_loose = take_loose_requests,
	.alloc = alloc_for_link,
	.free = free_for_link,
	.count = count_event,
};

static void leave_place(struct peer *peer)
{
	if (!ip_is_wildcard(&peer->place))
		source_leave(peer->session.shard, &peer->place);
	peer->place = (struct ip){ 0 };
}

enum refusal peer_take_place(struct peer *peer, const struct flow *flow)
{
	const struct ip *source = &flow->remote.ip;
	bool is_limited = source_is_limited(peer->session.shard, source);
	enum refusal refusal;

	if (is_limited && source_is_same(source, &peer->place))
		return REFUSAL_NONE;
	refusal = is_limited ? source_enter(peer->session.shard, source) : REFUSAL_NONE;
	if (refusal)
		return refusal;
	leave_place(peer);
	if (is_limited)
		peer->place = *source;
	return REFUSAL_NONE;
}

static void end_session(struct peer *peer)
{
	leave_place(peer);
	link_release(&peer->link);
	requests_release(peer);
	session_destroy(&peer->session);
	peer->state = PEER_LINGERING;
}

void peer_forget(struct peer *peer)
{
	struct datagram_server *server = peer->server;

	if (peer->state == PEER_LIVE)
		end_session(peer);
	timer_cancel(&peer->timer);
	table_remove(&server->by_id, &server->shard->heap, &peer->in_table);
	peer->state = PEER_FREE;
	pool_give(&server->peers, peer);
}

static uint64_t expiry_ns(const struct peer *peer)
{
	return peer->heard_ns + peer->session.shard->settings->datagram_timeout_ns;
}

/* A close waits for no acknowledgement: the client is told, and can resume. */
static void finish(struct peer *peer)
{
	struct shard *shard = peer->session.shard;
	struct wire_close close = answers_close(peer->close_reason);
	struct asker client = { shard, &peer->flow, &peer->link.setup.id, WIRE_DATAGRAM_MIN };

	if (close_reason_is_departure(peer->close_reason))
		delivery_send(peer);
	reply_close(&client, close);
	end_session(peer);
	wheel_arm(&shard->wheel, &peer->timer, shard->now_ns + COOKIE_LIFETIME_S * NS_PER_S);
}

static void flush(struct session *session)
{
	struct peer *peer = peer_of(session);
	uint64_t due_ns = session->state == SESSION_OPEN ? delivery_send(peer) : NEVER;

	if (session->state == SESSION_OPEN)
		wheel_arm(&session->shard->wheel, &peer->timer, MIN(due_ns, expiry_ns(peer)));
	else
		finish(peer);
}

static void resume(struct session *session)
{
	if (session->state != SESSION_OPEN)
		return;
	link_resume(&peer_of(session)->link);
	session_mark_dirty(session);
}

static void review(struct session *session)
{
	if (screen_cuts_off(session->shard, &peer_of(session)->flow.remote.ip))
		peer_forget(peer_of(session));
}

static const struct transport transport = { .flush = flush, .resume = resume, .review = review };

static void on_timer(struct timer *timer)
{
	struct peer *peer = container_of(timer, struct peer, timer);
	const struct shard *shard = peer->server->shard;

	if (peer->state == PEER_LINGERING) {
		peer_forget(peer);
		return;
	}
	peer->heard_ns = hub_silent_since(shard->hub, peer->heard_ns, shard->now_ns);
	if (expiry_ns(peer) <= shard->now_ns)
		session_close(&peer->session, CLOSE_IDLE);
	session_mark_dirty(&peer->session);
}

static uint64_t hash_of(const struct datagram_server *server, const struct wire_id *id)
{
	return hub_hash(server->shard->hub, wire_id_bytes(id));
}

static struct peer *take_peer(struct datagram_server *server, const struct flow *flow)
{
	struct peer *peer = pool_take(&server->peers);

	if (!peer) {
		shard_count(server->shard, sessions_refused, 1);
		return NULL;
	}
	/* The core ends a session without a farewell only when it is out of memory. */
	*peer = (struct peer){ .server = server, .close_reason = CLOSE_MEMORY };
	if (session_open(&peer->session, server->shard, &transport, &answers_codec, flow->listener,
			 ip_is_loopback(&flow->remote.ip)))
		return peer;
	pool_give(&server->peers, peer);
	return NULL;
}

struct peer *peer_open(struct datagram_server *server, const struct flow *flow,
		       struct link_setup setup)
{
	struct peer *peer = take_peer(server, flow);

	if (!peer)
		return NULL;
	session_log_open(&peer->session, flow->listener, &flow->remote);
	peer->state = PEER_LIVE;
	peer->destination_refusal = WIRE_REFUSED_MALFORMED;
	setup.ops = &link_ops;
	link_init(&peer->link, &setup);
	list_init(&peer->unsettled);
	timer_init(&peer->timer, on_timer);
	table_insert(&server->by_id, &server->shard->heap, &peer->in_table,
		     hash_of(server, &setup.id));
	peer_hear(peer, flow);
	return peer;
}

struct peer *peer_find(struct datagram_server *server, const struct wire_id *id)
{
	uint64_t hash = hash_of(server, id);

	table_for_each (node, &server->by_id, hash) {
		struct peer *peer = container_of(node, struct peer, in_table);

		if (wire_id_equal(&peer->link.setup.id, id))
			return peer;
	}
	return NULL;
}

/* The whole flow is taken each time, since its next hop changes when the mode does. */
void peer_hear(struct peer *peer, const struct flow *flow)
{
	peer->flow = *flow;
	peer->heard_ns = peer->session.shard->now_ns;
	session_mark_dirty(&peer->session);
}

void peer_receive(struct peer *peer, const struct wire_packet *packet)
{
	if (packet->type == WIRE_CLOSE)
		session_close_now(&peer->session, CLOSE_REQUESTED);
	else if (!link_receive(&peer->link, packet, peer->session.shard->now_ns))
		session_close(&peer->session, CLOSE_MEMORY);
}
