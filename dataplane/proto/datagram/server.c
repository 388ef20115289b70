/* Leads each datagram to its worker and its peer, or answers it with no state. */
#include "proto/datagram/server.h"

#include <errno.h>
#include <stdlib.h>

#include "proto/datagram/answers.h"
#include "proto/datagram/handshake.h"
#include "proto/services.h"

static struct endpoint client_of(struct session *session)
{
	return peer_of(session)->flow.remote;
}

int datagram_chat_start(struct shard *shard, struct error *error)
{
	uint64_t capacity = MIN(shard->settings->connections + PEERS_LINGERING, UINT32_MAX);
	struct datagram_server *server = calloc(1, sizeof(*server));
	int result;

	if (!server || pool_init(&server->peers, sizeof(struct peer), (uint32_t)capacity) < 0) {
		free(server);
		return error_set(error, -ENOMEM,
				 "chat on datagrams: no memory for a worker's sessions; "
				 "lower limits.connections");
	}
	server->shard = shard;
	shard->service_state[SERVICE_CHAT] = server;
	shard->session_pools[SESSIONS_ON_DATAGRAMS] =
		(struct session_pool){ &server->peers, offsetof(struct peer, session), client_of };
	result = cookie_jar_open(&server->jar, shard, error);
	if (result < 0)
		datagram_chat_stop(shard);
	return result;
}

void datagram_chat_stop(struct shard *shard)
{
	struct datagram_server *server = shard->service_state[SERVICE_CHAT];

	for (uint32_t i = 0; i < server->peers.touched; i++) {
		struct peer *peer = pool_at(&server->peers, i);

		if (peer->state != PEER_FREE)
			peer_forget(peer);
	}
	cookie_jar_close(&server->jar);
	shard->session_pools[SESSIONS_ON_DATAGRAMS].pool = NULL;
	pool_destroy(&server->peers);
	free(server);
	shard->service_state[SERVICE_CHAT] = NULL;
}

/* Each is flushed at once, since its listener's socket may not last until its turn comes. */
void datagram_chat_dismiss(struct shard *shard, uint64_t listeners)
{
	struct datagram_server *server = shard->service_state[SERVICE_CHAT];

	for (uint32_t i = 0; i < server->peers.touched; i++) {
		struct peer *peer = pool_at(&server->peers, i);

		if (peer->state == PEER_LIVE &&
		    listeners & listener_bit(peer->flow.listener->index)) {
			session_close(&peer->session, CLOSE_SHUTDOWN);
			session_flush(&peer->session);
		}
	}
}

/* Counts what is not a client's packet in this version. */
static bool is_acceptable(const struct asker *asker, const struct wire_packet *packet,
			  enum wire_fault fault)
{
	static const enum counter counters[] = {
		[WIRE_OK] = COUNTER_drop_datagram_reply,
		[WIRE_FOREIGN] = COUNTER_drop_datagram_foreign,
		[WIRE_TRUNCATED] = COUNTER_drop_datagram_truncated,
		[WIRE_OTHER_VERSION] = COUNTER_drop_datagram_version,
		[WIRE_BAD_TYPE] = COUNTER_drop_datagram_malformed,
	};

	if (fault == WIRE_OK && !packet->from_server)
		return true;
	counter_add(&asker->shard->counters, counters[fault], 1);
	if (fault == WIRE_OTHER_VERSION && !packet->from_server)
		reply(asker, WIRE_VERSION, bytes_of(NULL, 0));
	return false;
}

static void receive_for_peer(struct peer *peer, const struct asker *asker,
			     const struct wire_packet *packet)
{
	if (peer->state == PEER_LINGERING || peer->session.state != SESSION_OPEN) {
		shard_count(asker->shard, drop_datagram_closed, 1);
		/* Any sooner, it would overtake the last answers, which go at the turn's end. */
		if (peer->state == PEER_LINGERING)
			reply_close(asker, answers_close(peer->close_reason));
	} else if (!flow_is_same_path(&peer->flow, asker->flow)) {
		if (packet->type == WIRE_PROOF)
			handshake_move(peer, asker, packet->body);
		else
			handshake_challenge(peer, asker);
	} else if (packet->type == WIRE_CONNECT || packet->type == WIRE_PROOF) {
		shard_count(asker->shard, drop_datagram_repeated, 1);
		if (packet->type == WIRE_CONNECT)
			handshake_welcome(peer, asker);
	} else {
		peer_hear(peer, asker->flow);
		peer_receive(peer, packet);
	}
}

/* A session never moves into an association or out of one, so it never leaves its protection. */
static void receive_by_id(struct datagram_server *server, const struct asker *asker,
			  const struct wire_packet *packet)
{
	struct peer *peer = peer_find(server, &packet->id);

	if (peer && peer->flow.association == asker->flow->association) {
		receive_for_peer(peer, asker, packet);
	} else if (!peer && packet->type == WIRE_CONNECT) {
		handshake_connect(server, asker, packet->body);
	} else {
		shard_count(server->shard, drop_datagram_no_session, 1);
		reply(asker, WIRE_RESET, bytes_of(NULL, 0));
	}
}

void datagram_chat_receive(struct shard *shard, const struct datagram *datagram)
{
	struct datagram_server *server = shard->service_state[SERVICE_CHAT];
	struct wire_packet packet;
	enum wire_fault fault = wire_parse(datagram->payload, &packet);
	struct asker asker = { shard, &datagram->flow, &packet.id, datagram->payload.len };
	unsigned worker = cookie_worker(&packet.id);

	if (!is_acceptable(&asker, &packet, fault))
		return;
	if (packet.type == WIRE_HELLO)
		handshake_hello(server, &asker);
	else if (worker != shard->index && worker < shard->hub->shard_count &&
		 !datagram->flow.association)
		datagram_hand_over(shard, worker, datagram);
	else
		receive_by_id(server, &asker, &packet);
}
