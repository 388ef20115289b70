/* A shard: one worker's part of the core. It makes no system calls and reads no clock.
 *
 * A turn is shard_begin_turn(), any input from the transports, and shard_end_turn().
 *
 * Threading: only its worker touches a shard, but for the fields that say otherwise.
 */
#pragma once

#include "base/counters.h"
#include "base/heap.h"
#include "base/pool.h"
#include "base/table.h"
#include "core/balance.h"
#include "core/dossier.h"
#include "core/drain.h"
#include "core/flush.h"
#include "core/glob_index.h"
#include "core/hub.h"
#include "core/inbox.h"
#include "core/memory.h"
#include "core/publish.h"
#include "core/relay.h"
#include "core/screen.h"
#include "core/session_pool.h"
#include "core/stopwatch.h"
#include "core/timer.h"
#include "core/verifier.h"
#include "core/vitals.h"

/* What delivering has cost. */
struct delivery_work {
	uint64_t steps, bytes;
};

struct shard {
	struct hub *hub;
	const struct settings *settings;
	unsigned index;
	uint64_t now_ns; /* the time of this turn */
	int64_t wall_s; /* and its seconds since 1970, which can jump: never time a wait by them */
	struct outlet *outlet; /* set by the worker before the first turn */
	struct datagram_layer *datagram_layer; /* if any listener needs one */
	uint64_t open_listeners; /* a bit for each slot */
	struct screen screen;
	const struct bans *bans; /* borrowed; may be NULL */
	struct tls_credentials *credentials; /* for new handshakes, or NULL; the core never looks */
	void *service_state[SERVICES_MAX];

	struct list sessions;
	struct flush_queue flushes;
	struct list starved; /* sessions that wait for credit, or for limits.publish_rate */
	struct table paces; /* see core/pace.h */
	struct list resumable;
	struct list unverified; /* sessions that wait for the verifier, longest first */
	struct list behind; /* sessions that wait in shard_can_catch_up(), longest first */
	uint64_t sessions_made;
	bool is_stopping; /* its sessions were closed, and no more should open */
	bool is_upgrading; /* why it stops, or is about to */

	struct pool members;
	struct table audiences;
	struct glob_index patterns; /* of the audiences that are patterns */

	struct letter_queue deliveries, handed_over;
	struct letter_queue withheld; /* deliveries that are done, but whose credit is kept */
	struct delivery_work caught_up; /* in this turn, for requests */
	uint64_t in_flight; /* bytes in this worker's parcels that some worker has yet to take */
	_Atomic uint64_t history_spare; /* reserved and not used; any thread may read it */
	uint64_t wakeups;
	unsigned desks_to_ring; /* a bit for each of the uplink's that has new errands */
	uint64_t request_steps; /* spent in this turn */

	struct timer sweep_timer;
	unsigned sweep_stripe;

	struct session_pool session_pools[SESSION_KINDS];
	struct session operator_session; /* only ever holds the credit of publish_as_operator() */

	struct memory_account memory;
	struct heap heap;
	struct counters counters; /* any thread may read them */
	struct wheel wheel;
	struct verifier verifier;
	struct balance balance;
	struct stopwatch stopwatch;
	struct vitals vitals;
	struct drain drain;
	struct dossiers dossiers;
	struct operator_store operator_store;
	struct relay relay;
	/* The sessions and letters that refer to each listener. A letter is counted by its sender
	 * and uncounted by its receiver, so only the sum over all shards means anything. */
	uint32_t listener_uses[LISTENERS_MAX];

	/* Any worker may write these. */
	_Alignas(CACHE_LINE) struct inbox inbox;
	_Atomic uint64_t handed_over_bytes;
	_Atomic bool has_lost_news; /* see core/relay.h */

	_Alignas(CACHE_LINE) struct batch_draft draft;
	/* For any one call to build bytes in. Whatever calls the core may find it overwritten. */
	uint8_t scratch[128 * KIB];
};

/* For the hub. NULL when out of memory. */
struct shard *shard_new(struct hub *hub, unsigned index, uint64_t now_ns);
void shard_free(struct shard *shard);

void shard_begin_turn(struct shard *shard, uint64_t now_ns, int64_t wall_s);
/* Delivers what is in the inbox, fires timers, and flushes each session that changed. Returns
 * whether it found anything to do. */
bool shard_end_turn(struct shard *shard);

/* When the shard next needs a turn, with no input: now, a timer's time, or NEVER. */
uint64_t shard_next_turn_ns(const struct shard *shard);
/* Returns, and forgets, a bit for each other worker that this one has given work to. */
uint64_t shard_take_wakeups(struct shard *shard);

/* Puts a letter in a worker's inbox, which may be this one's. */
void shard_post(struct shard *shard, unsigned worker, struct letter *letter);
/* Moves each letter to the queue for its kind. It runs no codec, so a call from one may use it. */
void shard_sort_inbox(struct shard *shard);
/* Lets go of a delivery that has been made, which returns its credit now or soon. */
void shard_finish_delivery(struct shard *shard, struct letter *delivery);
/* For a codec, before a request that calls shard_catch_up(), as a leave, a pattern's join and a
 * member's new token do. Delivers all that has been published so far, if the turn can afford it.
 * If not, it pauses the session and returns false: leave the request to be offered again. */
bool shard_can_catch_up(struct session *session);
/* Delivers all that has been published so far, whatever the turn's budget. */
void shard_catch_up(struct shard *shard);

/* Charges the turn for the rooms, members or messages that a request looked at. Past its budget,
 * the session is paused until the others have had their share: see publish_has_credit(). */
void shard_spend(struct session *session, uint64_t steps);

static inline enum close_reason shard_stop_reason(const struct shard *shard)
{
	return shard->is_upgrading ? CLOSE_UPGRADE : CLOSE_SHUTDOWN;
}

/* Closes every session for that reason. No worker may be accepting any more. */
void shard_close_sessions(struct shard *shard);
/* Those that the cluster owes receipts stay open for them. This closes them too, and returns
 * whether there were any. */
bool shard_close_owed_sessions(struct shard *shard);

static inline uint64_t shard_session_count(const struct shard *shard)
{
	return counter_read(&shard->counters, COUNTER_sessions_opened) -
	       counter_read(&shard->counters, COUNTER_sessions_closed);
}

/* Whether the filter has anything to do: see core/screen.h. */
static inline bool shard_screens(const struct shard *shard)
{
	return shard->screen.policy.is_on;
}

/* Whether there is an auth.key_file. That never changes while the server runs. */
static inline bool shard_takes_tokens(const struct shard *shard)
{
	return shard->verifier.keyring != NULL;
}

/* Whether any room is shared. That never changes either. */
static inline bool shard_has_uplink(const struct shard *shard)
{
	return shard->hub->uplink != NULL;
}

/* This worker, in a set of workers. */
static inline uint64_t shard_bit(const struct shard *shard)
{
	return UINT64_C(1) << shard->index;
}

/* As in shard_count(shard, drop_bad_address, 1). */
#define shard_count(shard, name, amount) counter_add(&(shard)->counters, COUNTER_##name, amount)
