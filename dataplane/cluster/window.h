/* The writer's window: which publishes go in which record, and what became of each. It does no I/O
 * and reads no clock.
 *
 * A publish is stored at most once, and those of a session that succeed are stored in the order
 * sent. Sending a record again could break either promise, so one that has no clear answer is
 * settled by a *fence*: an empty message with the same id. JetStream stores only one of the two.
 * Nothing new is sent meanwhile. What proves absent is then packed anew, but for a publish that a
 * later one of its session has overtaken, which is refused.
 *
 * Ownership: it holds each errand from window_add() until it calls `finish` with it.
 */
#pragma once

#include "cluster/ack.h"
#include "core/errand.h"

#define WINDOW_FLIGHTS 256
/* This bounds the search for overtaken publishes, which compares every pair. */
#define WINDOW_ERRANDS 4096
/* About what a socket takes without blocking. The last errand may pass it. */
#define WINDOW_BYTES MIB
/* Errands share a record up to this size. A larger one would save little, and a resume that needs
 * one message of a record has to fetch it all. */
#define WINDOW_MERGE_BYTES (64 * KIB)
#define WINDOW_HINTS 1024

enum flight_state {
	FLIGHT_SENT,
	FLIGHT_IN_DOUBT,
	FLIGHT_CLAIMED, /* its id is at `sequence`, but that may be an earlier fence */
	/* The rest are settled. */
	FLIGHT_STORED,
	FLIGHT_ABSENT,
	FLIGHT_REFUSED,
};

/* One attempt to store one record. */
struct flight {
	uint64_t id; /* counts up from 1 */
	enum flight_state state;
	enum refusal refusal;
	struct letter_queue errands; /* less any that were overdue */
	uint32_t errand_count, messages;
	size_t len;
	uint64_t epoch, sequence;
	uint64_t due_ns; /* of its next fence */
};

struct window;

struct window_ops {
	void (*send_record)(struct window *window, const struct flight *flight);
	void (*send_fence)(struct window *window, const struct flight *flight);
	/* Without a refusal, the errand has its position. */
	void (*finish)(struct window *window, struct errand *errand, enum refusal refusal);
};

/* How the link is at one moment. */
struct link_state {
	uint64_t now_ns;
	uint64_t epoch; /* 0 while nothing can be sent */
	uint64_t interruptions;
	size_t record_max;
};

/* Zeroed but for the first four fields, it is empty. */
struct window {
	const struct window_ops *ops;
	uint64_t wait_ns; /* for an errand, in all */
	uint64_t patience_ns; /* for one answer */
	uint64_t pause_ns; /* before what was absent is sent again */

	struct letter_queue waiting;
	struct flight flights[WINDOW_FLIGHTS];
	uint64_t retired, opened; /* the ids in flight are above the one, up to the other */
	size_t errand_count, len;
	uint64_t highest_sequence; /* of those retired since it was last empty */

	bool is_recovering; /* it sends no record until it is empty */
	bool is_wary; /* it sends one at a time until one is stored */
	uint64_t interruptions;
	uint64_t resume_ns, sweep_ns;

	/* The newest flight of any room, and of any session, that has the slot. */
	uint64_t by_room[WINDOW_HINTS], by_session[WINDOW_HINTS];
};

void window_add(struct window *window, struct errand *errand);
/* Sends and finishes what it can. Returns when to call it again, if nothing is heard or added. */
uint64_t window_turn(struct window *window, const struct link_state *link);
/* Finishes every errand, whatever is known of it. */
void window_abandon(struct window *window);

/* Answers may come late, twice, or never. */
void window_hear_of_record(struct window *window, uint64_t id, const struct ack *ack);
void window_hear_of_fence(struct window *window, uint64_t id, const struct ack *ack);

/* For a flight that is FLIGHT_CLAIMED: what is at its `sequence`. */
enum claimant {
	CLAIMANT_RECORD,
	CLAIMANT_FENCE,
	CLAIMANT_UNKNOWN, /* something else, or nothing any more */
};
void window_hear_of_claim(struct window *window, uint64_t id, enum claimant claimant);

static inline struct flight *window_flight(struct window *window, uint64_t id)
{
	return &window->flights[id % WINDOW_FLIGHTS];
}

static inline bool window_is_idle(const struct window *window)
{
	return window->retired == window->opened && !window->waiting.first;
}

/* window_pack.c: moves waiting errands to new flights, for as long as there is room. */
void window_pack(struct window *window, const struct link_state *link);
