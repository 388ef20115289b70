/* Several nodes, each a rig with the real presence logic, on a network that a test can spoil.
 *
 * Rooms whose names start with an l are not shared. A follow succeeds at once, and nothing is
 * ever stored.
 */
#pragma once

#include "cluster/presence.h"
#include "tests/unit/support/dice.h"
#include "tests/unit/support/rig.h"

#define FLEET_NODES 3
#define FLEET_WORKERS 2
#define FLEET_WAIT_NS (5 * NS_PER_S)

struct node {
	struct uplink uplink;
	struct heap heap;
	struct rig rig;
	struct fleet *fleet;
	struct presence_outlet outlet;
	struct presence_state state;
	bool has_stopped;

	struct letter_queue arriving;
	bool is_cut_off; /* what it sends and is sent is lost */
	bool is_slow; /* what it is sent waits */
	uint64_t received_bytes;
};

struct fleet {
	struct node nodes[FLEET_NODES];
	struct dice dice;
	unsigned loss_percent;
};

/* The nodes have met by the time that it returns. */
struct fleet *fleet_new(uint32_t seed);
void fleet_free(struct fleet *fleet);

/* Runs every node until nothing is left to do. */
void fleet_settle(struct fleet *fleet);
void fleet_advance(struct fleet *fleet, uint64_t ns);
void node_stop(struct node *node);

/* Sends a line, settles the fleet, and gives rig_take(). */
PRINTF_LIKE(3, 4)
const char *node_say(struct node *node, struct rig_stream *client, const char *format, ...);
/* A line-chat member, who is told of presence, and has taken all that it was sent. */
struct rig_stream *node_chatter(struct node *node, const char *name, const char *room);
/* A Redis client, which is not. */
struct rig_stream *node_redis(struct node *node);

int run_edge_cases(void);
