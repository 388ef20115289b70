#include "core/batch.h"

struct batch *batch_new(struct heap *heap, struct bytes room, struct bytes sender, size_t body_len)
{
	struct batch *batch = heap_alloc(heap, sizeof(*batch) + room.len + sender.len + body_len);

	if (!batch)
		return NULL;
	*batch = (struct batch){
		.references = 1,
		.room_len = (uint16_t)room.len,
		.sender_len = (uint8_t)sender.len,
		.body_len = (uint32_t)body_len,
	};
	bytes_copy(bytes_copy(batch->data, room), sender);
	return batch;
}

struct batch *batch_hold(struct batch *batch)
{
	atomic_fetch_add_explicit(&batch->references, 1, memory_order_relaxed);
	return batch;
}

void batch_release(struct batch *batch, struct heap *heap)
{
	/* Orders every other holder's reads before the memory is reused. */
	if (atomic_fetch_sub_explicit(&batch->references, 1, memory_order_acq_rel) == 1)
		heap_free(heap, batch);
}

void batch_release_all(struct list *batches, struct heap *heap)
{
	list_for_each (node, batches)
		batch_release(container_of(node, struct batch, in_room), heap);
	list_init(batches);
}

uint8_t *batch_put_message(uint8_t *at, struct bytes message)
{
	uint32_t len = (uint32_t)message.len;

	memcpy(at, &len, sizeof(len));
	return bytes_copy(at + sizeof(len), message);
}

struct excerpt batch_after(const struct batch *batch, uint64_t sequence)
{
	struct excerpt excerpt = {
		.batch = batch,
		.position = batch->first,
		.count = batch->count,
		.next = batch->data + batch->room_len + batch->sender_len,
	};

	while (excerpt.count && excerpt.position.sequence <= sequence)
		excerpt_take(&excerpt);
	return excerpt;
}
