/* A peer: one client's session on the server, which joins a link to the core.
 *
 * When its session ends, a peer lingers with no buffers for as long as a cookie lasts. A replay of
 * its CONNECT then opens nothing, and a client that missed the CLOSE can hear it again.
 *
 * Threading: a server and its peers belong to one worker.
 */
#pragma once

#include "core/session.h"
#include "core/shard.h"
#include "proto/datagram/cookie.h"
#include "proto/datagram/link.h"
#include "proto/datagram/wire_frames.h"
#include "proto/datagram/wire_session.h"

/* Room for a worker's lingering peers, beyond limits.connections. */
#define PEERS_LINGERING 65536

/* One worker's part of the service. */
struct datagram_server {
	struct shard *shard;
	struct cookie_jar jar;
	struct pool peers;
	struct table by_id;
	/* For an answer that is too long for the stack. The longest is the one to WHO. */
	uint8_t long_answer[WIRE_WHO_MAX *
			    (WIRE_FRAME_HEAD_BYTES + sizeof(uint16_t) + MEMBER_NAME_MAX + 1)];
};

enum peer_state {
	PEER_FREE,
	PEER_LIVE,
	PEER_LINGERING,
};

struct peer {
	struct session session;
	struct link link;
	struct flow flow;
	struct datagram_server *server;
	struct table_node in_table;
	struct timer timer;
	struct destination *destination; /* of its publishes; NULL before a TO that is good */
	struct list unsettled; /* of struct latest: sent loosely, oldest first */
	struct ip place; /* whose limits.source_connections it counts against; zero for none */
	uint64_t heard_ns;
	uint32_t latest_ahead; /* bytes of output up to the end of the last latest message in it */
	uint32_t moves; /* to a new address */
	uint8_t state; /* enum peer_state */
	uint8_t close_reason; /* enum close_reason */
	uint8_t destination_refusal; /* enum wire_refusal: why there is no destination */
};

/* `setup` needs no ops. NULL, and counted, when the server is full. */
struct peer *peer_open(struct datagram_server *server, const struct flow *flow,
		       struct link_setup setup);
/* Has it count against the source of a flow that is proved, unless that is refused. */
enum refusal peer_take_place(struct peer *peer, const struct flow *flow);
/* Ends it at once, without a word to the client. */
void peer_forget(struct peer *peer);
/* NULL if no peer, live or lingering, has this id. */
struct peer *peer_find(struct datagram_server *server, const struct wire_id *id);

/* Notes a sign of life by this flow, which must be proved, and answers by it from now on. */
void peer_hear(struct peer *peer, const struct flow *flow);
/* Takes a packet of the link, or a CLOSE. */
void peer_receive(struct peer *peer, const struct wire_packet *packet);

/* The largest message that it may publish. */
static inline size_t peer_message_max(const struct peer *peer)
{
	size_t fits = wire_message_max(peer->link.setup.datagram_bytes);

	return MIN(fits, peer->session.shard->settings->message_bytes);
}

static inline struct peer *peer_of(struct session *session)
{
	return container_of(session, struct peer, session);
}
