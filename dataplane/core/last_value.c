#include "core/last_value.h"

enum refusal last_value_set(const struct room_lock *lock, struct batch *batch, uint64_t lifetime_ns)
{
	struct shard *shard = lock->shard;
	struct room *room = lock->room;
	_Atomic uint64_t *used = &shard->hub->usage.last_value_bytes;
	size_t old_size = room->last_value ? heap_size_of(room->last_value) : 0;
	size_t size = heap_size_of(batch);

	if (size > old_size &&
	    !hub_reserve(used, size - old_size, shard->settings->last_value_bytes))
		return REFUSAL_LAST_VALUES_FULL;
	if (size < old_size)
		*used -= old_size - size;
	if (room->last_value)
		batch_release(room->last_value, &shard->heap);
	room->last_value = batch_hold(batch);
	room->last_value_expiry_ns = NEVER;
	if (lifetime_ns && lifetime_ns < NEVER - shard->now_ns)
		room->last_value_expiry_ns = shard->now_ns + lifetime_ns;
	return REFUSAL_NONE;
}

void last_value_clear(const struct room_lock *lock)
{
	struct room *room = lock->room;

	if (!room->last_value)
		return;
	lock->shard->hub->usage.last_value_bytes -= heap_size_of(room->last_value);
	batch_release(room->last_value, &lock->shard->heap);
	room->last_value = NULL;
}

void last_value_expire(const struct room_lock *lock)
{
	if (lock->shard->now_ns >= lock->room->last_value_expiry_ns)
		last_value_clear(lock);
}
