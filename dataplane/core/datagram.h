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
};

struct datagram {
	struct flow flow;
	struct bytes payload;
};

/* Where a shard's datagrams go. The worker provides it, and picks the path. */
struct outlet {
	void (*send)(struct outlet *outlet, const struct flow *flow, struct bytes head,
		     struct bytes body);
};

/* For an engine or a port: runs a borrowed datagram through its listener's service. */
void datagram_received(struct shard *shard, const struct datagram *datagram);

/* Copies `head` and `body` into one datagram, which leaves by the end of the turn. One that
 * cannot be sent is counted and dropped. */
void datagram_send(struct shard *shard, const struct flow *flow, struct bytes head,
		   struct bytes body);

/* Has the service receive a copy on another worker, below hub->shard_count. */
void datagram_hand_over(struct shard *shard, unsigned worker, const struct datagram *datagram);
/* For the shard: receives a copy that was handed over, and frees it. */
void datagram_take_over(struct shard *shard, struct letter *letter);
