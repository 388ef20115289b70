/* Leads each datagram to its worker and its association, or answers it with no state. */
#include "tls/dtls.h"

#include <errno.h>
#include <stdlib.h>

#include "tls/dtls_record.h"
#include "tls/dtls_server.h"

struct dtls {
	uint32_t capacity;
	struct dtls_owners owners;
	unsigned server_count;
	struct dtls_server servers[];
};

/* `old` gives way only to a client that has proved the address: see RFC 6347, 4.2.8. */
static void greet(struct dtls_server *server, const struct datagram *hello, uint64_t hash,
		  struct association *old)
{
	struct association *association = NULL;

	if (!gate_admits(server, hello))
		return;
	if (old) {
		shard_count(server->shard, dtls_replaced, 1);
		association_forget(old);
	}
	if (handshakes_make_room(server))
		association = association_open(server, &hello->flow, hash);
	if (association)
		handshakes_add(association);
	else
		gate_dismiss(&server->gate);
}

static bool is_own_hello(const struct association *association, struct bytes random)
{
	return association &&
	       memcmp(&association->nonce, random.data, sizeof(association->nonce)) == 0;
}

static void turn_away(struct dtls_server *server, const struct flow *flow, enum dtls_kind kind)
{
	shard_count(server->shard, drop_dtls_no_association, 1);
	if (kind == DTLS_DATA)
		datagram_send_bare(server->shard, flow, dtls_record_stranger_alert());
}

static void receive_here(struct dtls_server *server, const struct datagram *datagram,
			 struct dtls_record record, uint64_t hash)
{
	struct association *known = association_find(server, &datagram->flow, hash);

	if (record.kind == DTLS_HELLO && !is_own_hello(known, record.random))
		greet(server, datagram, hash, known);
	else if (!known)
		turn_away(server, &datagram->flow, record.kind);
	else if (association_is_established(known))
		association_receive(known, datagram);
	else
		handshakes_receive(known, datagram->payload);
}

static void receive(struct datagram_layer *layer, const struct datagram *datagram)
{
	struct dtls_server *server = container_of(layer, struct dtls_server, layer);
	struct shard *shard = server->shard;
	struct dtls_record record = dtls_record_peek(datagram->payload);
	uint64_t hash = association_hash(server, &datagram->flow);
	unsigned owner = dtls_owners_find(server->owners, hash, shard->index);

	if (record.kind == DTLS_FOREIGN)
		shard_count(shard, drop_dtls_foreign, 1);
	else if (owner != shard->index)
		datagram_hand_over(shard, owner, datagram);
	else
		receive_here(server, datagram, record, hash);
}

static void dismiss(struct datagram_layer *layer, uint64_t listeners)
{
	struct dtls_server *server = container_of(layer, struct dtls_server, layer);

	for (uint32_t i = 0; i < server->associations.touched; i++) {
		struct association *association = pool_at(&server->associations, i);

		if (!association->pipe.ssl ||
		    !(listeners & listener_bit(association->flow.listener->index)))
			continue;
		if (association_is_established(association))
			dtls_pipe_say_goodbye(&association->pipe);
		association_forget(association);
	}
}

static int open_server(struct dtls *dtls, struct shard *shard, struct tls_credentials *credentials,
		       struct error *error)
{
	struct dtls_server *server = &dtls->servers[dtls->server_count++];

	server->layer = (struct datagram_layer){ receive, association_send, dismiss };
	server->shard = shard;
	server->owners = &dtls->owners;
	shard->datagram_layer = &server->layer;
	handshakes_init(server);
	if (pool_init(&server->associations, sizeof(struct association), dtls->capacity))
		return error_set(error, -ENOMEM,
				 "DTLS: no memory for a worker's associations; "
				 "lower limits.connections");
	return gate_open(server, credentials, error);
}

static void close_server(struct dtls_server *server)
{
	for (uint32_t i = 0; i < server->associations.touched; i++) {
		struct association *association = pool_at(&server->associations, i);

		if (association->pipe.ssl)
			association_forget(association);
	}
	timer_cancel(&server->pacer);
	gate_close(&server->gate);
	pool_destroy(&server->associations);
	server->shard->datagram_layer = NULL;
}

int dtls_open(struct hub *hub, struct tls_credentials *credentials, uint32_t capacity,
	      struct dtls **opened, struct error *error)
{
	struct dtls *dtls;
	int status = 0;

	dtls = calloc(1, sizeof(*dtls) + hub->shard_count * sizeof(dtls->servers[0]));
	if (!dtls)
		return error_set(error, -ENOMEM, "DTLS: out of memory");
	dtls->capacity = capacity;
	for (unsigned i = 0; status == 0 && i < hub->shard_count; i++)
		status = open_server(dtls, hub->shards[i], credentials, error);
	if (status)
		dtls_close(dtls);
	else
		*opened = dtls;
	return status;
}

void dtls_close(struct dtls *dtls)
{
	for (unsigned i = 0; dtls && i < dtls->server_count; i++)
		close_server(&dtls->servers[i]);
	free(dtls);
}
