/* Which workers have members of which patterns, for a publisher to know where a batch must go.
 *
 * Threading: shared, behind a lock of its own, which may be taken under a room's lock. Each room
 * remembers its answer, so publishing takes the lock only after the patterns have changed.
 */
#pragma once

#include "core/refusal.h"
#include "core/shard.h"

/* The members of all patterns that match one name. Zeroed, it is ready to refresh. */
struct pattern_reach {
	uint64_t generation;
	uint64_t workers;
	uint32_t members;
};

/* NULL when out of memory. */
struct interests *interests_new(void);
void interests_free(struct interests *interests);

/* One member more or fewer, on this shard. `is_last`: the shard then has no other. */
enum refusal interests_add(struct shard *shard, struct bytes pattern);
void interests_remove(struct shard *shard, struct bytes pattern, bool is_last);

void interests_refresh(struct interests *interests, struct bytes room, struct pattern_reach *reach);
