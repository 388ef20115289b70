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
#include "core/hub.h"
#include "core/inbox.h"
#include "core/timer.h"

struct shard {
	struct hub *hub;
	const struct settings *settings;
	unsigned index;
	uint64_t now_ns; /* the time of this turn */
	struct outlet *outlet; /* set by the worker before the first turn */
	void *service_state[SERVICES_MAX];

	struct list sessions;
	struct heap heap;
	struct wheel wheel;
	struct counters counters; /* any thread may read them */
	struct inbox inbox;
};

void shard_begin_turn(struct shard *shard, uint64_t now_ns);
/* Delivers what is in the inbox, fires timers, and flushes each session that changed. Returns
 * whether it found anything to do. */
bool shard_end_turn(struct shard *shard);

/* When the shard next needs a turn, with no input: now, a timer's time, or NEVER. */
uint64_t shard_next_turn_ns(const struct shard *shard);
/* Returns, and forgets, a bit for each other worker that this one has given work to. */
uint64_t shard_take_wakeups(struct shard *shard);

/* Closes every session with CLOSE_SHUTDOWN. */
void shard_close_sessions(struct shard *shard);

/* As in shard_count(shard, drop_bad_address, 1). */
#define shard_count(shard, name, amount) counter_add(&(shard)->counters, COUNTER_##name, amount)
