/* A seeded simulation: the real core, codecs and libyodel, on several workers and a fake clock,
 * through loss, repeats, reordering, stalls, reconnects and switches.
 *
 * A witness writes down each message as it is ordered. Every client checks all that it is told
 * against that ledger, as it is told, and once the faults stop, that it has missed nothing.
 */
#pragma once

#include "client/client.h"
#include "tests/unit/support/dice.h"
#include "tests/unit/support/rig.h"
#include "tests/unit/support/unit.h"

#define ROOMS 3
#define WORKERS 4 /* at most, beside the witness's own */
#define PLAYERS 5 /* on datagrams */
#define TYPISTS 3 /* on streams */
#define MESSAGES_MAX 20000
#define SESSIONS_MAX 4096
#define PACKETS_MAX 4096
#define TEXT_MAX 3000

#define expect(world, condition) \
	do { \
		if (!(condition)) \
			fail_msg("SEED=%u, step %u: %s", (world)->seed, (world)->step, \
				 #condition); \
	} while (0)

/* Its text is its index in the ledger, padded to its length. */
struct message {
	size_t len;
	unsigned room;
	bool is_loose, is_last_value;
	bool must_not_be_stored; /* its publisher was told so */
	uint64_t typist_id; /* of the connection that typed it, if one did */

	bool is_stored;
	unsigned stored_step, place; /* in its room, counting across the room's lives */
	struct position position;
	uint64_t sender_id;
};

struct ledger {
	struct session witness;
	unsigned count;
	struct message messages[MESSAGES_MAX];
	unsigned room_len[ROOMS];
	const struct message *rooms[ROOMS][MESSAGES_MAX];
	const struct message *newest_from[SESSIONS_MAX];
};

/* What a player believes about one room. */
struct seat {
	bool is_wanted, is_joined, is_latest;
	bool has_position, awaits_gap, awaits_last_value;
	struct position position;
	struct position asked; /* of the join that a gap would answer */
	unsigned joined_step;
};

struct player {
	struct client client;
	struct world *world;
	uint16_t port;
	uint64_t frozen_until_ns; /* it neither runs nor hears */
	struct seat seats[ROOMS];
	unsigned outcomes_due, last_outcome;
	const struct message *newest_from[SESSIONS_MAX];
};

struct typist {
	struct rig_stream *stream;
	uint64_t id;
	bool has_stalled, was_told_why, has_hung_up;
	size_t read_len;
	char unsent[4 * TEXT_MAX];
	size_t unsent_len;
	bool is_joined[ROOMS], has_heard[ROOMS];
	unsigned next_place[ROOMS];
	const struct message *newest_from[SESSIONS_MAX];
};

struct packet {
	uint64_t due_ns;
	bool to_server;
	uint16_t port; /* the client's */
	size_t len;
	uint8_t bytes[WIRE_DATAGRAM_DEFAULT];
};

struct network {
	unsigned loss_percent, repeat_percent, jitter_us;
	unsigned steering; /* changes with the mode, and with it the worker that a flow lands on */
	size_t stranger_allowance; /* bytes that the stranger has sent, and not yet been sent */
	unsigned count;
	struct packet packets[PACKETS_MAX];
};

struct world {
	struct rig rig;
	struct dice dice;
	unsigned seed, step, workers;
	bool is_healing; /* the faults have stopped */
	bool is_roomy; /* no limit but the count can take a message out of history */
	uint64_t stalled_until_ns[WORKERS];
	struct ledger ledger;
	struct network network;
	struct player players[PLAYERS];
	struct typist typists[TYPISTS];
};

extern const char *const room_names[ROOMS];

/* ledger.c */
void ledger_start(struct world *world);
/* Brings the ledger up to date. */
void ledger_catch_up(struct world *world);
struct message *ledger_invent(struct world *world, unsigned room, size_t len_max);
/* Valid until the next call. */
struct bytes ledger_text(const struct world *world, const struct message *message);
/* These check what they are given: the text is whole, and was stored in that room. */
const struct message *ledger_recognise(struct world *world, unsigned room, struct bytes text);
const struct message *ledger_at(struct world *world, unsigned room, struct position position);
unsigned ledger_room(struct world *world, struct bytes name);
/* Checks a live message against the newest that a member had from the same publisher. */
void ledger_check_order(struct world *world, const struct message **newest_from,
			const struct message *message);
void ledger_audit(struct world *world);

/* network.c */
void network_start(struct world *world);
void network_send(struct world *world, bool to_server, uint16_t port, struct bytes head,
		  struct bytes body);
void network_deliver(struct world *world);
void network_misbehave(struct world *world);

/* player.c */
void player_start(struct world *world, unsigned index);
void player_step(struct player *player);
bool player_is_content(const struct player *player);

/* typist.c */
void typist_step(struct world *world, struct typist *typist);
bool typist_is_content(const struct world *world, const struct typist *typist);

static inline bool chance_in(struct world *world, unsigned odds)
{
	return !world->is_healing && dice_roll(&world->dice, odds) == 0;
}

static inline bool worker_is_stalled(const struct world *world, unsigned worker)
{
	return world->rig.now_ns < world->stalled_until_ns[worker];
}
