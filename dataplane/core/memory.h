/* limits.memory: what all sessions hold, and who goes when that is too much.
 *
 * Each worker keeps its own account and reports it to the hub now and then. Over the limit, the
 * worker that has the largest holder of all closes it, and the others deliver as little as they
 * can until it has, which in turn holds back the publishers.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "base/macros.h"

struct shard;

struct memory_account {
	uint64_t held;
	uint64_t reported;
	/* No session on this worker holds more. Any worker may read it. */
	_Alignas(CACHE_LINE) _Atomic uint64_t largest_holder;
};

static inline void memory_note_holder(struct memory_account *account, uint64_t pinned)
{
	if (pinned > atomic_load_explicit(&account->largest_holder, memory_order_relaxed))
		account->largest_holder = pinned;
}

bool memory_is_over_limit(const struct shard *shard);
/* Whether more than half of limits.memory is in use. */
bool memory_is_tight(const struct shard *shard);
void memory_report(struct shard *shard);
/* Closes this worker's largest holders, if the limit is passed and they are the largest of all. */
void memory_enforce(struct shard *shard);
