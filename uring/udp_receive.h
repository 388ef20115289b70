/* From what recvmsg() gives to a datagram for the core. */
#pragma once

#include <sys/socket.h>

#include "core/datagram.h"

/* Room for any datagram's payload, and for the control messages that a listener asks for. */
#define UDP_PAYLOAD_MAX 65535
#define UDP_CONTROL_BYTES \
	(CMSG_SPACE(sizeof(struct in6_pktinfo)) + CMSG_SPACE(sizeof(uint32_t)) + \
	 CMSG_SPACE(sizeof(int)))
/* How many datagrams, or trains of them, one listener may bring in a turn. */
#define UDP_BURST 64

/* A worker's view of one UDP listener. */
struct udp_receiver {
	struct shard *shard;
	const struct listener *listener;
	uint32_t kernel_drops; /* the socket's own count, as last seen */
};

/* Reads the name and the control messages of `header`. Everything is borrowed for the call. */
void udp_received(struct udp_receiver *receiver, struct msghdr *header, struct bytes payload);
