#include <errno.h>
#include <stdlib.h>

#include "base/writer.h"
#include "core/history.h"
#include "core/last_value.h"
#include "core/snapshot.h"
#include "core/snapshot_format.h"

/* All of a record but its messages: two names and a few numbers. */
#define HEAD_MAX (ROOM_NAME_MAX + MEMBER_NAME_MAX + 64)

/* Workers' clocks differ by a turn, so `time_ns` is raised to that of the room's earlier batches.
 */
struct entry {
	const struct batch *batch;
	uint64_t time_ns;
};

struct saver {
	FILE *file;
	struct entry *entries;
	size_t entry_count;
};

static void write_bytes(FILE *file, struct bytes bytes)
{
	if (bytes.len)
		fwrite_unlocked(bytes.data, 1, bytes.len, file);
}

/* The caller writes the `more` bytes that follow `head`. */
static void write_record(FILE *file, enum snapshot_record type, struct bytes head, size_t more)
{
	uint32_t len = htobe32((uint32_t)(head.len + more));

	fputc_unlocked((int)type, file);
	write_bytes(file, bytes_of(&len, sizeof(len)));
	write_bytes(file, head);
}

static void put_name(struct writer *out, struct bytes name)
{
	writer_be16(out, (uint16_t)name.len);
	writer_put(out, name);
}

static void write_batch(FILE *file, enum snapshot_record type, const struct batch *batch,
			uint64_t time_ns)
{
	uint8_t buffer[HEAD_MAX];
	struct writer head = writer_over(buffer, sizeof(buffer));

	if (type == SNAPSHOT_LAST_VALUE)
		writer_be64(&head, time_ns);
	put_name(&head, batch_room(batch));
	put_name(&head, batch_sender(batch));
	writer_u8(&head, batch->vouched);
	writer_be64(&head, batch->first.sequence);
	writer_be64(&head, type == SNAPSHOT_HISTORY ? time_ns : batch->time_ns);
	write_record(file, type, writer_bytes(&head), batch->body_len);
	for (struct excerpt rest = batch_after(batch, 0); rest.count;) {
		struct bytes message = excerpt_take(&rest);
		uint32_t len = htobe32((uint32_t)message.len);

		_Static_assert(sizeof(len) == BATCH_LENGTH_BYTES, "the body keeps its length");
		write_bytes(file, bytes_of(&len, sizeof(len)));
		write_bytes(file, message);
	}
}

static void save_room(struct saver *saver, const struct room *room)
{
	uint8_t buffer[HEAD_MAX];
	struct writer head = writer_over(buffer, sizeof(buffer));
	uint64_t time_ns = 0;

	put_name(&head, room_name(room));
	writer_be64(&head, room->newest.epoch);
	writer_be64(&head, room->newest.sequence);
	write_record(saver->file, SNAPSHOT_ROOM, writer_bytes(&head), 0);
	if (room->last_value)
		write_batch(saver->file, SNAPSHOT_LAST_VALUE, room->last_value,
			    room->last_value_expiry_ns);
	list_for_each (node, &room->history) {
		const struct batch *batch = container_of(node, struct batch, in_room);

		time_ns = MAX(time_ns, batch->time_ns);
		saver->entries[saver->entry_count++] = (struct entry){ batch, time_ns };
	}
}

static void save_stripe(struct saver *saver, struct shard *shard, unsigned stripe)
{
	struct room_lock lock = room_lock_stripe(shard, stripe);

	list_for_each (node, &lock.stripe->rooms) {
		lock.room = container_of(node, struct room, in_stripe);
		history_expire(&lock);
		last_value_expire(&lock);
		if (lock.room->space == SPACE_ROOMS && !lock.room->feed)
			save_room(saver, lock.room);
	}
	lock.room = NULL;
	room_unlock(&lock);
}

static size_t count_batches(const struct directory *directory)
{
	size_t count = 0;

	for (unsigned i = 0; i < STRIPES; i++)
		list_for_each (node, &directory->stripes[i].history)
			count++;
	return count;
}

static int compare_numbers(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return compare_numbers(a->time_ns, b->time_ns)
		       ?: compare_numbers(a->batch->first.sequence, b->batch->first.sequence);
}

/* In order of age, since the loader's stripes are others, and each must be able to drop its oldest.
 */
static void save_history(struct saver *saver)
{
	qsort(saver->entries, saver->entry_count, sizeof(struct entry), compare_entries);
	for (size_t i = 0; i < saver->entry_count; i++)
		write_batch(saver->file, SNAPSHOT_HISTORY, saver->entries[i].batch,
			    saver->entries[i].time_ns);
}

int snapshot_save(struct hub *hub, uint64_t now_ns, FILE *to, struct error *error)
{
	struct saver saver = { to, calloc(count_batches(hub->directory) + 1, sizeof(struct entry)),
			       0 };
	uint16_t version = htobe16(SNAPSHOT_VERSION);

	if (!saver.entries)
		return error_set(error, -ENOMEM, "no memory to save the rooms");
	hub->shards[0]->now_ns = now_ns;
	write_bytes(to, bytes_of_text(SNAPSHOT_MAGIC));
	write_bytes(to, bytes_of(&version, sizeof(version)));
	for (unsigned i = 0; i < STRIPES; i++)
		save_stripe(&saver, hub->shards[0], i);
	save_history(&saver);
	write_record(to, SNAPSHOT_END, bytes_of(NULL, 0), 0);
	free(saver.entries);
	if (fflush(to) || ferror(to))
		return error_set(error, -EIO, "cannot save the rooms: %m");
	return 0;
}
