#include <errno.h>
#include <stdlib.h>

#include "base/cursor.h"
#include "core/history.h"
#include "core/last_value.h"
#include "core/snapshot.h"
#include "core/snapshot_format.h"

/* Each step returns REFUSAL_NONE, this, or the limit that was reached. */
#define DAMAGED REFUSAL_BAD_ROOM

struct loader {
	struct shard *shard;
	FILE *file;
	uint8_t *record;
	size_t capacity;
};

static struct bytes take_name(struct cursor *in, size_t most)
{
	struct bytes name = cursor_take(in, cursor_be16(in));

	in->ran_short |= name.len > most;
	return name;
}

/* Its past was this node's alone, and has no place in the cluster's order. */
static bool has_become_shared(const struct shard *shard, struct bytes name)
{
	return uplink_shares(shard->hub->uplink, SPACE_ROOMS, name);
}

static enum refusal load_room(struct shard *shard, struct cursor in)
{
	struct bytes name = take_name(&in, ROOM_NAME_MAX);
	uint64_t epoch = cursor_be64(&in), sequence = cursor_be64(&in);
	struct room_lock lock;
	enum refusal refusal;

	if (in.ran_short || !name.len)
		return DAMAGED;
	if (has_become_shared(shard, name))
		return REFUSAL_NONE;
	lock = room_lock(shard, name);
	refusal = lock.room ? DAMAGED : room_ensure(&lock, name);
	if (!refusal) {
		lock.room->newest = (struct position){ epoch, sequence };
		room_await_members(&lock);
	}
	room_unlock(&lock);
	return refusal;
}

static bool copy_messages(struct batch *batch, struct cursor in)
{
	uint8_t *at = batch_body(batch);

	while (in.rest.len) {
		struct bytes message = cursor_take(&in, cursor_be32(&in));

		if (in.ran_short)
			return false;
		at = batch_put_message(at, message);
		batch->count++;
	}
	return batch->count > 0;
}

/* Leaves a batch to release in `made`, or NULL, whatever it returns. */
static enum refusal read_batch(struct shard *shard, struct cursor in, struct batch **made)
{
	struct bytes room = take_name(&in, ROOM_NAME_MAX), sender = take_name(&in, MEMBER_NAME_MAX);
	bool is_vouched = cursor_u8(&in);
	uint64_t sequence = cursor_be64(&in), time_ns = cursor_be64(&in);

	*made = in.ran_short ? NULL : batch_new(&shard->heap, room, sender, in.rest.len);
	if (!*made)
		return in.ran_short ? DAMAGED : REFUSAL_NO_MEMORY;
	(*made)->vouched = is_vouched;
	(*made)->first.sequence = sequence;
	(*made)->time_ns = MIN(time_ns, shard->now_ns);
	return sequence && copy_messages(*made, in) ? REFUSAL_NONE : DAMAGED;
}

static bool is_in_the_past_of(const struct room *room, const struct batch *batch)
{
	return room && batch->first.sequence <= room->newest.sequence &&
	       batch->count - 1 <= room->newest.sequence - batch->first.sequence;
}

static enum refusal extend_history(const struct room_lock *lock, struct batch *batch)
{
	const struct batch *last = list_last(&lock->room->history, struct batch, in_room);

	if (last && batch->first.sequence != batch_last_sequence(last) + 1)
		return DAMAGED;
	history_append(lock, batch);
	return REFUSAL_NONE;
}

static enum refusal restore_last_value(const struct room_lock *lock, struct batch *batch,
				       uint64_t expiry_ns)
{
	enum refusal refusal = batch->count == 1 ? last_value_set(lock, batch, 0) : DAMAGED;

	if (!refusal)
		lock->room->last_value_expiry_ns = expiry_ns;
	return refusal;
}

static enum refusal load_batch(struct shard *shard, struct cursor in, bool is_last_value)
{
	uint64_t expiry_ns = is_last_value ? cursor_be64(&in) : NEVER;
	struct batch *batch;
	enum refusal refusal = read_batch(shard, in, &batch);

	if (!refusal && !has_become_shared(shard, batch_room(batch))) {
		struct room_lock lock = room_lock(shard, batch_room(batch));

		refusal = is_in_the_past_of(lock.room, batch) ? REFUSAL_NONE : DAMAGED;
		if (!refusal) {
			batch->first.epoch = lock.room->newest.epoch;
			refusal = is_last_value ? restore_last_value(&lock, batch, expiry_ns)
						: extend_history(&lock, batch);
		}
		room_unlock(&lock);
	}
	if (batch)
		batch_release(batch, &shard->heap);
	history_fit_memory(shard);
	return refusal;
}

/* `in` is valid until the next call. */
static enum refusal read_bytes(struct loader *loader, size_t len, struct cursor *in)
{
	if (len > loader->capacity) {
		free(loader->record);
		loader->record = malloc(len);
		loader->capacity = loader->record ? len : 0;
		if (!loader->record)
			return REFUSAL_NO_MEMORY;
	}
	*in = cursor_over(bytes_of(loader->record, len));
	return !len || fread_unlocked(loader->record, len, 1, loader->file) ? REFUSAL_NONE
									    : DAMAGED;
}

static enum refusal load_records(struct loader *loader)
{
	struct cursor in;
	enum refusal refusal;

	while (!(refusal = read_bytes(loader, SNAPSHOT_RECORD_HEAD_BYTES, &in))) {
		uint8_t type = cursor_u8(&in);

		refusal = read_bytes(loader, cursor_be32(&in), &in);
		if (refusal || type == SNAPSHOT_END)
			break;
		if (type == SNAPSHOT_ROOM)
			refusal = load_room(loader->shard, in);
		else if (type == SNAPSHOT_LAST_VALUE || type == SNAPSHOT_HISTORY)
			refusal = load_batch(loader->shard, in, type == SNAPSHOT_LAST_VALUE);
		else
			refusal = DAMAGED;
		if (refusal)
			break;
	}
	return refusal;
}

static int check_version(struct loader *loader, struct error *error)
{
	const struct bytes magic = bytes_of_text(SNAPSHOT_MAGIC);
	struct cursor in;
	uint16_t version;

	if (read_bytes(loader, magic.len + sizeof(version), &in) ||
	    !bytes_equal(cursor_take(&in, magic.len), magic))
		return error_set(error, -EINVAL, "what was handed over is no snapshot of rooms");
	version = cursor_be16(&in);
	if (version != SNAPSHOT_VERSION)
		return error_set(
			error, -EPROTONOSUPPORT,
			"the snapshot of rooms has version %u, and this release reads only "
			"%u; restart to go back to an older release",
			version, SNAPSHOT_VERSION);
	return 0;
}

static int explain(enum refusal refusal, struct error *error)
{
	switch (refusal) {
	case REFUSAL_NONE:
		return 0;
	case REFUSAL_TOO_MANY_ROOMS:
		return error_set(error, -ENOSPC, "the rooms in use do not fit; raise limits.rooms");
	case REFUSAL_LAST_VALUES_FULL:
		return error_set(error, -ENOSPC,
				 "the last values in use do not fit; raise history.last_memory");
	case REFUSAL_NO_MEMORY:
		return error_set(error, -ENOMEM, "no memory to load the rooms");
	default:
		return error_set(error, -EINVAL, "the snapshot of rooms is damaged or cut short");
	}
}

int snapshot_load(struct hub *hub, uint64_t now_ns, FILE *from, struct error *error)
{
	struct loader loader = { .shard = hub->shards[0], .file = from };
	int status = check_version(&loader, error);

	loader.shard->now_ns = now_ns;
	if (!status)
		status = explain(load_records(&loader), error);
	free(loader.record);
	return status;
}
