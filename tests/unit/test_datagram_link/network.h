/* Two links on a fake clock, and a network between them whose faults a seed decides. Each end sends
 * numbered messages, and checks that the other's come whole, once and in order. */
#pragma once

#include "proto/datagram/link.h"
#include "tests/unit/support/dice.h"

struct conditions {
	uint32_t seed;
	uint32_t first_sequence;
	uint8_t parity_group;
	size_t message_bytes; /* 0: of every size that fits */
	uint64_t delay_ns, jitter_ns; /* one way */
	uint64_t packet_ns; /* what each packet takes at a bottleneck, or 0 for none */
	unsigned queue_packets; /* what waits there at most */
	unsigned loss_percent, repeat_percent;
	unsigned pause_percent; /* of messages, at which the receiver stops for a while */
	/* Optional: true loses the packet. */
	bool (*loses)(const struct wire_packet *packet, unsigned earlier_of_its_type);
};

struct end {
	struct link link;
	struct network *network;
	uint32_t to_send, sent, received; /* messages */
	uint32_t received_loose;
	uint64_t paused_until_ns;
	uint64_t bottleneck_ns; /* when all that this end has sent will have passed it */
	uint64_t last_received_ns;
	unsigned packets[WIRE_RESET + 1]; /* sent, by type */
	unsigned events[LINK_EVENT_COUNT];
	unsigned allocations;
	bool is_out_of_memory;
};

struct network {
	struct conditions conditions;
	struct dice dice;
	struct end client, server;
	struct list in_transit; /* by the time of arrival */
	uint64_t now_ns;
};

void network_start(struct network *network, struct conditions conditions);
/* Runs until this time, or until nothing more is due. */
void network_run_until(struct network *network, uint64_t end_ns);
/* Runs until nothing more is due, asserts that all has arrived and that neither link holds memory,
 * and returns how long the last message took to come. */
uint64_t network_finish(struct network *network);
