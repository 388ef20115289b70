/* What the parts of cluster/presence.h ask of each other. */
#pragma once

#include "cluster/presence.h"
#include "core/hub.h"

/* These numbers are on the wire. */
enum item_kind {
	ITEM_REPEAT = 1,
	ITEM_WATCHES_BEGIN,
	ITEM_WATCHES_END,
	ITEM_ROSTERS_BEGIN,
	ITEM_ROSTERS_END,
	ITEM_WATCH,
	ITEM_UNWATCH,
	ITEM_JOINED,
	ITEM_LEFT,
	ITEM_ASK_MEMBERS,
	ITEM_ASK_ROOMS,
	ITEM_ANSWER,
};

#define ASK_OF_CHANNELS 0x01
#define ANSWER_IS_PARTIAL 0x01

struct item {
	enum item_kind kind;
	uint64_t id; /* of a watch or a poll */
	struct roll_entry entry;
};

/* Declares `peer` and walks it over the peers. */
#define peers_for_each(peer, state) \
	for (struct peer_node **peer##_at = (state)->peers, *(peer); \
	     peer##_at < (state)->peers + PEERS_MAX; peer##_at++) \
		if (((peer) = *peer##_at))

static inline bool is_room_name(struct bytes text)
{
	return text.len >= 1 && text.len <= ROOM_NAME_MAX;
}

/* presence.c */
void peer_send(struct presence_state *state, struct peer_node *peer, struct item item);
void peers_send(struct presence_state *state, struct item item);
/* Something from the peer was lost or dropped, so both ends are to say everything again. */
void peer_note_loss(struct peer_node *peer);
/* Whether every live node has had time to make itself known. */
bool peers_are_known(const struct presence_state *state);

/* presence_watches.c: the rooms that this node watches. Those that take an item return false if it
 * is malformed, here and below. */
void watches_add(struct presence_state *state, struct bytes room);
/* Lets the workers see the room's mirror, which starts its notices. */
void watches_attach(struct presence_state *state, struct bytes room);
/* Looks at the next `count`, and ends those that nobody wants. */
void watches_review(struct presence_state *state, uint32_t count);
void watches_tell(struct presence_state *state, struct peer_node *peer);
bool watches_take_change(struct presence_state *state, struct peer_node *peer, struct item item);
/* `members` is one of a peer's two lists. They all leave. */
void watches_drop_members(struct presence_state *state, struct list *members);

/* presence_watchers.c: other nodes' watches on this one. */
bool watchers_add(struct presence_state *state, struct peer_node *peer, struct item item);
bool watchers_remove(struct presence_state *state, struct peer_node *peer, struct item item);
void watchers_forget(struct presence_state *state, struct peer_node *peer);
/* Takes the errand. */
void watchers_report(struct presence_state *state, struct errand *errand);

/* presence_polls.c: this node's questions. */
void polls_take_errand(struct presence_state *state, struct errand *errand);
bool polls_take_answer(struct presence_state *state, struct peer_node *peer, struct item item);
void polls_ask_again(struct presence_state *state, struct peer_node *peer);
void polls_excuse(struct presence_state *state, const struct peer_node *peer);
/* Starts those that wait and ends those that are late. Returns when the next will be. */
uint64_t polls_advance(struct presence_state *state);

/* presence_answers.c: what this node says to a question, and putting answers together. */
/* The answer borrows the state's scratch. */
struct roll_entry answer_to(struct presence_state *state, struct item question);
bool answer_is_valid(enum item_kind question, struct roll_entry answer);
/* Makes a batch whose body is the roll, in which a room that several nodes named is there once.
 * NULL when out of memory. */
struct batch *answer_merge_rooms(struct heap *heap, struct bytes roll);
