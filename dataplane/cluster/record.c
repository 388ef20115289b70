#include "cluster/record.h"

#include <errno.h>

#include "base/cursor.h"
#include "core/name.h"

#define MARK_ROOM 'r'
#define MARK_CHANNEL 'c'
#define FLAG_VOUCHED 1

/* Without the names and the messages. */
#define HEAD_BYTES 18
#define BATCH_BYTES 16

struct head {
	enum space space;
	struct bytes room;
	uint64_t node;
	uint32_t messages;
};

size_t record_head_len(struct bytes room)
{
	return HEAD_BYTES + room.len;
}

/* A message's length is as wide in a record as in a batch. */
size_t record_batch_len(const struct batch *batch)
{
	return (size_t)BATCH_BYTES + batch->sender_len + batch->body_len;
}

void record_put_head(struct writer *out, enum space space, struct bytes room, uint64_t node,
		     uint32_t messages)
{
	writer_u8(out, RECORD_VERSION);
	writer_u8(out, space == SPACE_CHANNELS ? MARK_CHANNEL : MARK_ROOM);
	writer_be64(out, node);
	writer_be32(out, messages);
	writer_be16(out, (uint16_t)room.len);
	writer_put(out, room);
	writer_be16(out, 0); /* no extension */
}

void record_put_batch(struct writer *out, const struct batch *batch)
{
	struct excerpt rest = { .count = batch->count,
				.next = batch->data + batch->room_len + batch->sender_len };

	writer_u8(out, batch->vouched ? FLAG_VOUCHED : 0);
	writer_be64(out, batch->sender_id);
	writer_be32(out, batch->count);
	writer_u8(out, batch->sender_len);
	writer_put(out, batch_sender(batch));
	writer_be16(out, 0); /* no extension */
	while (rest.count) {
		struct bytes message = excerpt_take(&rest);

		writer_be32(out, (uint32_t)message.len);
		writer_put(out, message);
	}
}

static void skip_extension(struct cursor *in)
{
	cursor_take(in, cursor_be16(in));
}

static bool take_head(struct cursor *in, struct head *head)
{
	uint8_t version = cursor_u8(in), mark = cursor_u8(in);

	head->space = mark == MARK_CHANNEL ? SPACE_CHANNELS : SPACE_ROOMS;
	head->node = cursor_be64(in);
	head->messages = cursor_be32(in);
	head->room = cursor_take(in, cursor_be16(in));
	skip_extension(in);
	return !in->ran_short && version == RECORD_VERSION &&
	       (mark == MARK_ROOM || mark == MARK_CHANNEL) && head->room.len >= 1 &&
	       head->room.len <= ROOM_NAME_MAX && head->messages >= 1 &&
	       head->messages <= RECORD_MESSAGES_MAX;
}

static struct bytes take_message(struct cursor *in)
{
	return cursor_take(in, cursor_be32(in));
}

static void copy_messages(struct batch *batch, struct cursor messages)
{
	uint8_t *at = batch_body(batch);

	for (uint32_t i = 0; i < batch->count; i++)
		at = batch_put_message(at, take_message(&messages));
}

/* The batch may have up to `most` messages. */
static int take_batch(struct cursor *in, struct bytes room, uint32_t most, struct heap *heap,
		      struct batch **batch)
{
	uint8_t flags = cursor_u8(in);
	uint64_t sender_id = cursor_be64(in);
	uint32_t count = cursor_be32(in);
	struct bytes sender = cursor_take(in, cursor_u8(in));
	struct cursor messages;

	skip_extension(in);
	if (count == 0 || count > most || !name_is_valid(sender))
		return -EPROTO;
	messages = *in;
	for (uint32_t i = 0; i < count && !in->ran_short; i++)
		take_message(in);
	if (in->ran_short)
		return -EPROTO;
	*batch = batch_new(heap, room, sender, messages.rest.len - in->rest.len);
	if (!*batch)
		return -ENOMEM;
	(*batch)->count = count;
	(*batch)->sender_id = sender_id;
	(*batch)->vouched = flags & FLAG_VOUCHED;
	copy_messages(*batch, messages);
	return 0;
}

static int take_batches(struct cursor *in, const struct head *head,
			const struct record_context *context, struct heap *heap,
			struct list *batches)
{
	struct batch *batch;

	for (uint32_t left = head->messages; left; left -= batch->count) {
		int status = take_batch(in, head->room, left, heap, &batch);

		if (status)
			return status;
		batch->first = context->last;
		batch->first.sequence -= left - 1;
		batch->time_ns = context->time_ns;
		batch->is_remote = head->node != context->node;
		list_append(batches, &batch->in_room);
	}
	return in->rest.len ? -EPROTO : 0;
}

int record_open(struct bytes record, const struct record_context *context, struct heap *heap,
		enum space *space, struct list *batches)
{
	struct cursor in = cursor_over(record);
	struct list taken;
	struct head head;
	int status;

	if (!take_head(&in, &head) || head.messages > context->last.sequence)
		return -EPROTO;
	list_init(&taken);
	status = take_batches(&in, &head, context, heap, &taken);
	if (status) {
		batch_release_all(&taken, heap);
		return status;
	}
	*space = head.space;
	list_move_after(batches, &taken, &taken);
	return 0;
}
