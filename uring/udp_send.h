/* A turn's outgoing datagrams, sent with as few trips through the kernel as possible.
 *
 * Consecutive datagrams of one flow and size make a train, which crosses the stack as one packet
 * and is cut up at the far end of it (UDP_SEGMENT). One sendmmsg() takes many trains.
 *
 * Threading: a sender belongs to one worker.
 */
#pragma once

#include <sys/socket.h>

#include "core/datagram.h"

#define UDP_TRAINS 64
#define UDP_QUEUE_BYTES (128 * KIB)

struct udp_train {
	struct flow flow;
	struct iovec payload; /* of all its datagrams */
	size_t segment; /* the size of each; the last may be shorter */
	unsigned count;
	union socket_address remote;
	_Alignas(struct cmsghdr) uint8_t
		control[CMSG_SPACE(sizeof(struct in6_pktinfo)) + CMSG_SPACE(sizeof(uint16_t))];
};

/* Set the first two fields, and zero the rest. */
struct udp_sender {
	struct shard *shard;
	const int *listener_fds;
	unsigned train_count;
	size_t queued_bytes;
	struct udp_train trains[UDP_TRAINS];
	uint8_t queue[UDP_QUEUE_BYTES];
};

/* Copies the datagram, after a flush if there is no room for it. */
void udp_queue(struct udp_sender *sender, const struct flow *flow, struct bytes head,
	       struct bytes body);
/* Never blocks. What the kernel will not take is dropped, and counted by reason. */
void udp_flush(struct udp_sender *sender);
