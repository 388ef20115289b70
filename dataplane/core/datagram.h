/* Datagrams into and out of the core, the same by a socket and by a bypass. */
#pragma once

#include "base/bytes.h"
#include "core/inbox.h"
#include "core/listener.h"

/* Which kind of device a flow came in by. */
enum hop_link {
	LINK_SOCKET,
	LINK_INTERFACE, /* a kernel interface, which the socket path reaches too */
	LINK_DEVICE, /* a device that only DPDK reaches */
};

/* How a flow last came. A socket leaves it zero. */
struct next_hop {
	uint8_t link; /* an enum hop_link */
	uint8_t mac[6]; /* where replies go if there is no kernel with routes to ask */
};

/* All that it takes to answer a datagram, by any worker, in any mode, at any later time. */
struct flow {
	const struct listener *listener; /* gives our port */
	struct ip local; /* the address that was asked */
	struct endpoint remote;
	struct next_hop hop;
	uint32_t scope; /* the interface of a link-local IPv6 remote, else 0 */
	uint64_t association; /* the layer's name for the client, on a secure listener; else 0 */
};

static inline bool flow_is_same_path(const struct flow *a, const struct flow *b)
{
	return endpoint_equal(&a->remote, &b->remote) && a->listener == b->listener &&
	       a->scope == b->scope && ip_equal(&a->local, &b->local);
}

struct datagram {
	struct flow flow;
	struct bytes payload;
};

/* Where a shard's datagrams go. The worker provides it, and picks the path. */
struct outlet {
	void (*send)(struct outlet *outlet, const struct flow *flow, struct bytes head,
		     struct bytes body);
};

/* What stands between a secure listener's datagrams and its service. It calls the service's
 * receive() with a flow that only this worker can answer, and only while its association lasts. */
struct datagram_layer {
	void (*receive)(struct datagram_layer *layer, const struct datagram *datagram);
	void (*send)(struct datagram_layer *layer, const struct flow *flow, struct bytes head,
		     struct bytes body);
	/* Tells and ends the associations on these listeners, which are closing. */
	void (*dismiss)(struct datagram_layer *layer, uint64_t listeners);
};

/* For an engine or a port: runs a borrowed datagram through its listener's service. */
void datagram_received(struct shard *shard, const struct datagram *datagram);

/* Copies `head` and `body` into one datagram, which leaves by the end of the turn. One that
 * cannot be sent is counted and dropped. */
void datagram_send(struct shard *shard, const struct flow *flow, struct bytes head,
		   struct bytes body);
/* For the layer: the same, with no layer. */
void datagram_send_bare(struct shard *shard, const struct flow *flow, struct bytes payload);

/* Has another worker, below hub->shard_count, receive a copy as if it had landed there. */
void datagram_hand_over(struct shard *shard, unsigned worker, const struct datagram *datagram);
/* For the shard: receives a copy that was handed over, and frees it. */
void datagram_take_over(struct shard *shard, struct letter *letter);
