#include "cluster/value.h"

#include <errno.h>

#include "base/clock.h"
#include "base/cursor.h"

void value_put_head(struct writer *out, const struct value *value)
{
	writer_u8(out, VALUE_VERSION);
	writer_be64(out, value->position.epoch);
	writer_be64(out, value->position.sequence);
	writer_be64(out, value->expiry_ms);
}

bool value_split(struct bytes stored, struct value *value)
{
	struct cursor in = cursor_over(stored);
	uint8_t version = cursor_u8(&in);

	value->position.epoch = cursor_be64(&in);
	value->position.sequence = cursor_be64(&in);
	value->expiry_ms = cursor_be64(&in);
	value->record = cursor_take_rest(&in);
	return !in.ran_short && version == VALUE_VERSION;
}

int value_read_batch(const struct value *value, struct bytes room, uint64_t node, struct heap *heap,
		     struct batch **batch)
{
	struct record_context context = { value->position, clock_now_ns(), node };
	struct batch *first;
	struct list batches;
	enum space space;
	int status;

	list_init(&batches);
	status = record_open(value->record, &context, heap, &space, &batches);
	if (status)
		return status;
	first = container_of(batches.next, struct batch, in_room);
	if (space == SPACE_ROOMS && bytes_equal(batch_room(first), room) &&
	    first->first.sequence == value->position.sequence) {
		list_remove(&first->in_room);
		*batch = first;
		return 0;
	}
	batch_release_all(&batches, heap);
	return -EPROTO;
}

uint64_t value_clock_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / NS_PER_MS;
}
