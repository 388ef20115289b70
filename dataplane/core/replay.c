#include "core/replay.h"

#include "core/framing.h"
#include "core/history.h"
#include "core/last_value.h"

static size_t count_batches_after(const struct room *room, uint64_t after)
{
	size_t count = 0;

	for (struct list *node = room->history.prev; node != &room->history; node = node->prev) {
		if (batch_last_sequence(container_of(node, struct batch, in_room)) <= after)
			break;
		count++;
	}
	return count;
}

bool replay_take(struct replay *replay, const struct room_lock *lock, uint64_t after)
{
	size_t count = count_batches_after(lock->room, after);
	struct list *node = lock->room->history.prev;

	replay->after = after;
	if (count == 0)
		return true;
	replay->batches = heap_alloc(&lock->shard->heap, count * sizeof(void *));
	if (!replay->batches)
		return false;
	for (replay->count = count; count--; node = node->prev)
		replay->batches[count] = batch_hold(container_of(node, struct batch, in_room));
	return true;
}

bool replay_take_for_join(struct replay *replay, const struct room_lock *lock,
			  const struct join_request *request, struct batch *shared_value)
{
	const struct room *room = lock->room;
	struct position after = request->after == AFTER_POSITION ? request->position : room->newest;

	history_expire(lock);
	last_value_expire(lock);
	if (request->after == AFTER_RECENT)
		after.sequence = history_before(room, request->recent);
	if (request->after == AFTER_LAST_VALUE && (shared_value || room->last_value)) {
		replay->last_value = batch_hold(shared_value ? shared_value : room->last_value);
		after = replay->last_value->first;
	}
	return after.epoch == room->newest.epoch && after.sequence <= room->newest.sequence &&
	       after.sequence >= history_horizon(room) && replay_take(replay, lock, after.sequence);
}

static void drop_oldest(struct replay *replay, struct shard *shard, size_t count)
{
	if (count == 0)
		return;
	replay->after = batch_last_sequence(replay->batches[count - 1]);
	for (size_t i = 0; i < count; i++)
		batch_release(replay->batches[i], &shard->heap);
	replay->count -= count;
	memmove(replay->batches, replay->batches + count, replay->count * sizeof(void *));
}

/* Blocks can take twice their bytes, so a larger replay could pass limits.memory by itself. */
static uint64_t replay_limit(const struct settings *settings)
{
	return MIN(settings->backlog_bytes, settings->memory_bytes / 4);
}

bool replay_fit_backlog(struct replay *replay, struct session *session)
{
	struct shard *shard = session->shard;
	const struct format *format = session->codec->format;
	uint64_t bytes = session->output.unsent, steps = replay->count;
	size_t left_out = replay->count;

	if (replay->last_value)
		bytes += framing_measure(shard, format, batch_after(replay->last_value, 0));
	for (; left_out; left_out--) {
		const struct batch *batch = replay->batches[left_out - 1];

		bytes += framing_measure(shard, format, batch_after(batch, replay->after));
		steps += batch->count;
		if (bytes >= replay_limit(shard->settings))
			break;
	}
	drop_oldest(replay, shard, left_out);
	shard_spend(session, steps);
	return left_out == 0;
}

void replay_drop_history(struct replay *replay, struct shard *shard)
{
	drop_oldest(replay, shard, replay->count);
	heap_free(&shard->heap, replay->batches);
	replay->batches = NULL;
}

void replay_release(struct replay *replay, struct shard *shard)
{
	if (replay->last_value)
		batch_release(replay->last_value, &shard->heap);
	replay->last_value = NULL;
	replay_drop_history(replay, shard);
}

static uint32_t deliver(struct session *session, struct excerpt excerpt)
{
	struct block *block = framing_make(session->shard, session->codec->format, excerpt);
	bool queued;

	if (!block) {
		session_close(session, CLOSE_MEMORY);
		return 0;
	}
	queued = session_share(session, block);
	block_release(session->shard, block);
	return queued ? excerpt.count : 0;
}

uint64_t replay_deliver(struct replay *replay, struct session *session)
{
	struct shard *shard = session->shard;
	uint64_t messages = 0;

	if (replay->last_value)
		messages += deliver(session, batch_after(replay->last_value, 0));
	for (size_t i = 0; i < replay->count; i++)
		messages += deliver(session, batch_after(replay->batches[i], replay->after));
	replay_release(replay, shard);
	shard_count(shard, messages_delivered, messages);
	return messages;
}
