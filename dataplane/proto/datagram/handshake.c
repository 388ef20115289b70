#include "proto/datagram/handshake.h"

#include "core/access.h"
#include "proto/datagram/answers.h"

void handshake_hello(struct datagram_server *server, const struct asker *asker)
{
	struct wire_id cookie = cookie_make(&server->jar, asker->flow, asker->id);

	shard_count(server->shard, datagram_cookies, 1);
	reply(asker, WIRE_COOKIE, wire_id_bytes(&cookie));
}

void handshake_welcome(const struct peer *peer, const struct asker *asker)
{
	uint64_t timeout_ms = asker->shard->settings->datagram_timeout_ns / NS_PER_MS;
	uint8_t spare[MEMBER_NAME_MAX];
	struct wire_welcome welcome = {
		.datagram_bytes = peer->link.setup.datagram_bytes,
		.parity_group = peer->link.setup.parity_group,
		.message_bytes = (uint32_t)peer_message_max(peer),
		.timeout_ms = (uint32_t)MIN(timeout_ms, UINT32_MAX),
		.name = session_name(&peer->session, spare),
	};

	reply_welcome(asker, &welcome);
}

static void turn_away(const struct asker *asker, enum wire_close_reason reason, const char *text)
{
	reply_close(asker, (struct wire_close){ .reason = reason,
						.try_again = reason == WIRE_CLOSE_FULL ||
							     reason == WIRE_CLOSE_MEMORY,
						.text = bytes_of_text(text) });
}

static bool may_use_rooms(const struct flow *flow)
{
	return listener_admits_anonymous(flow->listener, ip_is_loopback(&flow->remote.ip));
}

static struct link_setup settle_terms(const struct asker *asker, const struct wire_connect *connect)
{
	uint16_t ours = (uint16_t)(asker->shard->settings->datagram_bytes -
				   asker->flow->listener->layer_bytes);

	return (struct link_setup){
		.id = *asker->id,
		.is_server = true,
		.parity_group = MIN(connect->parity_group, WIRE_GROUP_MAX),
		.datagram_bytes =
			connect->datagram_bytes ? MIN(connect->datagram_bytes, ours) : ours,
	};
}

static enum refusal identify(struct session *session, const struct wire_connect *connect)
{
	if (connect->token.len)
		return access_authenticate(session, connect->token);
	return connect->name.len ? session_rename(session, connect->name) : REFUSAL_NONE;
}

static enum wire_close_reason reason_for(enum refusal refusal)
{
	switch (refusal) {
	case REFUSAL_NO_MEMORY:
		return WIRE_CLOSE_MEMORY;
	case REFUSAL_BUSY:
		return WIRE_CLOSE_FULL;
	case REFUSAL_TOKEN_EXPIRED:
		return WIRE_CLOSE_EXPIRED;
	case REFUSAL_BANNED:
		return WIRE_CLOSE_BANNED;
	default:
		return refusal_is_of_token(refusal) ? WIRE_CLOSE_BAD_TOKEN : WIRE_CLOSE_BAD_OPTION;
	}
}

static void open_session(struct datagram_server *server, const struct asker *asker,
			 const struct wire_connect *connect)
{
	struct peer *peer = peer_open(server, asker->flow, settle_terms(asker, connect));
	enum refusal refusal;

	if (!peer) {
		turn_away(asker, WIRE_CLOSE_FULL, refusal_text(REFUSAL_SERVER_FULL));
		return;
	}
	refusal = peer_take_place(peer, asker->flow);
	if (refusal) {
		peer_forget(peer);
		turn_away(asker, WIRE_CLOSE_FULL, refusal_text(refusal));
		return;
	}
	refusal = identify(&peer->session, connect);
	if (refusal) {
		peer_forget(peer);
		turn_away(asker, reason_for(refusal), refusal_text(refusal));
		return;
	}
	shard_count(server->shard, datagram_sessions, 1);
	handshake_welcome(peer, asker);
}

/* A RESET has an honest client start again: its cookie ran out, or its address changed. */
static bool has_good_cookie(struct datagram_server *server, const struct asker *asker,
			    const struct wire_id *nonce)
{
	enum cookie_verdict verdict = cookie_check(&server->jar, asker->flow, nonce, asker->id);

	if (verdict == COOKIE_GOOD)
		return true;
	if (verdict == COOKIE_EXPIRED)
		shard_count(server->shard, drop_datagram_old_cookie, 1);
	else
		shard_count(server->shard, drop_datagram_bad_cookie, 1);
	reply(asker, WIRE_RESET, bytes_of(NULL, 0));
	return false;
}

void handshake_connect(struct datagram_server *server, const struct asker *asker, struct bytes body)
{
	struct shard *shard = server->shard;
	struct wire_connect connect;

	if (!wire_parse_connect(body, &connect)) {
		shard_count(shard, drop_datagram_malformed, 1);
		return;
	}
	if (!has_good_cookie(server, asker, &connect.nonce))
		return;
	if (shard->is_stopping) {
		reply_close(asker, answers_close(CLOSE_SHUTDOWN));
	} else if (shard->drain.is_on) {
		refuse(shard, REFUSAL_DRAINING);
		reply_close(asker, answers_close(CLOSE_DRAINED));
	} else if (!connect.token.len && !may_use_rooms(asker->flow)) {
		turn_away(asker, WIRE_CLOSE_DENIED, refusal_text(refuse(shard, REFUSAL_DENIED)));
	} else if (connect.datagram_bytes && connect.datagram_bytes < WIRE_DATAGRAM_MIN) {
		shard_count(shard, refused_bad_request, 1);
		turn_away(asker, WIRE_CLOSE_BAD_OPTION, "ask for datagrams of 640 bytes or more");
	} else {
		open_session(server, asker, &connect);
	}
}

static struct move move_to(const struct peer *peer, const struct asker *asker)
{
	return (struct move){ .id = asker->id, .to = asker->flow, .earlier_moves = peer->moves };
}

void handshake_challenge(struct peer *peer, const struct asker *asker)
{
	struct move move = move_to(peer, asker);
	struct move_token token = cookie_make_token(&peer->server->jar, &move);

	shard_count(asker->shard, drop_datagram_unproved, 1);
	reply(asker, WIRE_CHALLENGE, bytes_of(token.bytes, sizeof(token.bytes)));
}

void handshake_move(struct peer *peer, const struct asker *asker, struct bytes proof)
{
	struct move move = move_to(peer, asker);

	if (!cookie_check_token(&peer->server->jar, &move, proof)) {
		shard_count(asker->shard, drop_datagram_bad_proof, 1);
		return;
	}
	/* Told that its session is gone, the client connects afresh, and hears why it may not. */
	if (!access_pass(&peer->session) && !may_use_rooms(asker->flow)) {
		refuse(asker->shard, REFUSAL_DENIED);
		reply(asker, WIRE_RESET, bytes_of(NULL, 0));
		return;
	}
	if (peer_take_place(peer, asker->flow)) {
		reply(asker, WIRE_RESET, bytes_of(NULL, 0));
		return;
	}
	shard_count(asker->shard, datagram_migrations, 1);
	peer->moves++;
	peer_hear(peer, asker->flow);
	link_change_path(&peer->link);
	link_ping(&peer->link);
}
