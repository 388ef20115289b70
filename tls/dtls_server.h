/* One worker's part of DTLS, and what its files ask of each other.
 *
 * Threading: a server and its associations belong to one worker.
 */
#pragma once

#include "core/datagram.h"
#include "core/shard.h"
#include "proto/datagram/cookie.h"
#include "tls/dtls_owners.h"
#include "tls/dtls_pipe.h"

/* What answers a ClientHello while keeping nothing of it. */
struct dtls_gate {
	struct dtls_pipe pipe; /* becomes an association's, once a cookie is good */
	const struct flow *flow; /* of the hello at hand */
	struct wire_id nonce; /* the start of its random */
	struct cookie_jar jar;
	struct tls_credentials *credentials; /* a reference to those that the context is made of */
	SSL_CTX *context;
	BIO_ADDR *unused_address; /* OpenSSL insists on one */
};

struct dtls_server {
	struct datagram_layer layer;
	struct shard *shard;
	struct dtls_owners *owners;
	struct dtls_gate gate;

	struct pool associations;
	struct table by_flow;

	struct list handshakes; /* all that are under way, oldest first */
	unsigned handshake_count;
	struct list ready; /* those that have something to do */
	struct timer pacer;

	uint8_t payload[DTLS_PAYLOAD_MAX];
};

/* A client that has proved its address. */
struct association {
	struct dtls_pipe pipe; /* closed while the slot is free */
	struct dtls_server *server;
	struct flow flow;
	struct wire_id nonce; /* tells a repeat of its hello from a client that has restarted */
	struct table_node in_table;
	struct timer timer;
	uint64_t heard_ns; /* or when its handshake began */
	bool holds_source; /* a place under limits.source_connections */

	/* Until the handshake is done. */
	struct list in_handshakes, in_ready;
	struct list mail; /* datagrams that await its turn */
	size_t mail_bytes; /* of all that it was ever sent */
};

static inline bool association_is_established(const struct association *association)
{
	return !list_is_linked(&association->in_handshakes);
}

/* dtls_gate.c */

int gate_open(struct dtls_server *server, struct tls_credentials *credentials, struct error *error);
/* Harmless on a zeroed gate. */
void gate_close(struct dtls_gate *gate);
/* Returns true if the hello has a good cookie, and then the gate's pipe holds it. Otherwise it
 * has been answered with a cookie, or counted. */
bool gate_admits(struct dtls_server *server, const struct datagram *hello);
/* Drops a hello that was admitted, unless an association has taken it. */
void gate_dismiss(struct dtls_gate *gate);

/* dtls_association.c */

uint64_t association_hash(const struct dtls_server *server, const struct flow *flow);
struct association *association_find(struct dtls_server *server, const struct flow *flow,
				     uint64_t hash);
/* Takes the gate's pipe. NULL, and counted, if there is no room. */
struct association *association_open(struct dtls_server *server, const struct flow *flow,
				     uint64_t hash);
/* Without a word to the client. */
void association_forget(struct association *association);
/* Starts its timer for silence, and serves any data that came with the end of the handshake. */
void association_establish(struct association *association);
/* For one that is established, which this may end. */
void association_receive(struct association *association, const struct datagram *datagram);
/* The layer's send(). */
void association_send(struct datagram_layer *layer, const struct flow *flow, struct bytes head,
		      struct bytes body);

/* dtls_handshake.c */

void handshakes_init(struct dtls_server *server);
/* Whether another may begin. Counts a refusal. */
bool handshakes_make_room(struct dtls_server *server);
void handshakes_add(struct association *association);
/* Harmless on an association that is established. */
void handshakes_remove(struct association *association);
/* Keeps a copy for the association's turn. */
void handshakes_receive(struct association *association, struct bytes datagram);
