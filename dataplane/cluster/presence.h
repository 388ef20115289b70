/* Presence across nodes, with no I/O and no clock. docs/cluster-format.md gives the messages.
 *
 * Each node sends each other one a numbered stream of items. A node that wants notices of a room
 * *watches* it: every peer then sends its members there, and each change. A hole in the numbers
 * makes both ends say everything again. Lists and counts are *polls*, which every peer answers in
 * the same stream, so an answer also proves that the changes before it have arrived.
 *
 * Threading: all of this is for the presence desk's thread.
 * Ownership: whatever it keeps is in its heap, and goes with that.
 */
#pragma once

#include "core/errand.h"
#include "core/roll.h"

#define PRESENCE_VERSION 1
#define PEERS_MAX 256
#define EVERY_NODE 0

#define BEAT_NS NS_PER_S
/* A peer that has been silent for this long is dead. */
#define SILENCE_NS (4 * NS_PER_S)

/* A message is sent once it has this much. */
#define MESSAGE_BYTES (32 * KIB)
/* The longest roll in one answer. With a full message before it, it fits NATS's default limit. */
#define ANSWER_BYTES (512 * KIB)

struct presence_outlet {
	/* Borrows the message, and may lose it. */
	void (*send)(struct presence_outlet *outlet, uint64_t node, struct bytes message);
	void (*post)(struct presence_outlet *outlet, unsigned worker, struct letter *letter);
};

struct peer_node {
	uint64_t id;
	unsigned slot;
	uint64_t heard_ns;
	uint64_t sent, received; /* the numbers of the latest messages */
	bool is_opened; /* it has been sent one */

	bool needs_restart; /* it is to be told all of our watches */
	bool missed_some; /* and to be asked for all of its own */
	uint64_t next_restart_ns;
	bool has_whole_watches, has_whole_rosters; /* no hole since they began */

	struct list watchers; /* its watches on this node */
	struct list members; /* its members in our mirrors */
	struct list unconfirmed; /* those that its new rosters have yet to name */

	struct writer out; /* the message being made, in `buffer` */
	uint8_t buffer[];
};

struct presence_state {
	struct hub *hub;
	struct heap *heap;
	struct presence_outlet *outlet;
	uint64_t wait_ns;
	uint64_t now_ns;

	struct peer_node *peers[PEERS_MAX];
	unsigned peer_count;
	uint64_t next_beat_ns;
	uint64_t echo_ns; /* when its own greeting last came back */
	uint64_t settled_ns; /* from when it trusts that it knows its peers */

	uint64_t last_id; /* of watches and polls */
	struct table watches_by_name, watches_by_id, members, watchers, polls;
	struct list watches; /* in the order that they are reviewed */
	struct list open_polls, open_watch_polls; /* oldest first */
	struct letter_queue unasked;
	uint32_t poll_weight;

	/* For the desk to add to the counters, and to clear. */
	uint64_t dropped, malformed, restarts;

	uint8_t scratch[ANSWER_BYTES];
};

void presence_init(struct presence_state *state, struct hub *hub, struct heap *heap,
		   struct presence_outlet *outlet, uint64_t wait_ns);

/* Takes what the workers have posted, and then a message from NATS, which it borrows. */
void presence_receive(struct presence_state *state, struct bytes message, uint64_t now_ns);
/* Takes what the workers have posted, does what is due, and sends all that is ready. Call it after
 * the messages that are waiting. Returns when it is next needed. */
uint64_t presence_advance(struct presence_state *state, uint64_t now_ns);
/* Says goodbye, and sends every errand home. */
void presence_stop(struct presence_state *state);

/* This one included, or 0 while it cannot hear itself through NATS. */
unsigned presence_live_nodes(const struct presence_state *state);
