#include "core/memory.h"

#include "core/shard.h"

/* Smaller changes go unreported, so that light traffic leaves the shared total alone. */
#define REPORT_STEP_BYTES (16 * KIB)

static uint64_t reported_total(const struct shard *shard)
{
	return atomic_load_explicit(&shard->hub->usage.memory_bytes, memory_order_relaxed);
}

static uint64_t known_total(const struct shard *shard)
{
	return reported_total(shard) - shard->memory.reported + shard->memory.held;
}

bool memory_is_over_limit(const struct shard *shard)
{
	return known_total(shard) > shard->settings->memory_bytes;
}

bool memory_is_tight(const struct shard *shard)
{
	return known_total(shard) > shard->settings->memory_bytes / 2;
}

/* If only the total is over, another worker waits for this one to correct it. */
static bool must_be_exact(const struct shard *shard)
{
	return !shard->memory.held || memory_is_over_limit(shard) ||
	       reported_total(shard) > shard->settings->memory_bytes;
}

void memory_report(struct shard *shard)
{
	struct memory_account *account = &shard->memory;
	uint64_t change =
		MAX(account->held, account->reported) - MIN(account->held, account->reported);

	if (change == 0 || (change < REPORT_STEP_BYTES && !must_be_exact(shard)))
		return;
	shard->hub->usage.memory_bytes += account->held - account->reported;
	account->reported = account->held;
}

static uint64_t find_largest_holder(const struct shard *shard)
{
	uint64_t largest = 0;

	list_for_each (node, &shard->sessions)
		largest = MAX(largest, container_of(node, struct session, in_shard)->pinned);
	return largest;
}

/* Their figures may be too high, so they are woken to look again. */
static bool defer_to_larger(struct shard *shard, uint64_t largest)
{
	uint64_t larger = 0;

	for (unsigned i = 0; i < shard->hub->shard_count; i++)
		if (shard->hub->shards[i]->memory.largest_holder > largest)
			larger |= shard_bit(shard->hub->shards[i]);
	shard->wakeups |= larger;
	return larger != 0;
}

/* A session gets one chance to hear the reason. If it is still the largest, it loses that too. */
static void evict(struct session *session)
{
	if (session->state == SESSION_OPEN)
		session_close(session, CLOSE_MEMORY);
	else
		session_abort(session);
	session_flush(session);
}

/* Finding the largest walks every session, so all that come close to it go in the same pass. */
void memory_enforce(struct shard *shard)
{
	uint64_t largest;

	if (!memory_is_over_limit(shard))
		return;
	largest = find_largest_holder(shard);
	shard->memory.largest_holder = largest;
	if (defer_to_larger(shard, largest) || largest == 0)
		return;
	list_for_each (node, &shard->sessions) {
		struct session *session = container_of(node, struct session, in_shard);

		if (session->pinned >= largest - largest / 8)
			evict(session);
		if (!memory_is_over_limit(shard))
			return;
	}
}
