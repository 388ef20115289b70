/* A batch: consecutive messages from one publisher to one room, ordered in one step and then
 * shared, unchanged, by history and by every worker that has members. */
#pragma once

#include "base/bytes.h"
#include "base/heap.h"
#include "base/position.h"

enum batch_kind {
	BATCH_MESSAGES,
	BATCH_JOINED, /* a presence notice about the sender, with no messages */
	BATCH_LEFT,
};

struct batch {
	_Atomic uint32_t references;
	uint32_t count;
	struct position first;
	uint64_t time_ns;
	uint64_t sender_id; /* of its session */
	uint32_t body_len;
	uint16_t room_len;
	uint8_t sender_len;
	uint8_t kind; /* enum batch_kind */
	bool vouched; /* a token proved the sender's name */
	bool is_remote; /* its sender is on another node, where `sender_id` was given */

	/* While history holds the batch, under its room's lock. */
	struct room *room;
	struct list in_room, in_stripe;

	uint8_t data[]; /* the room's name, the sender's, then each message behind its length */
};

/* The tail of a batch, to be read one message at a time. */
struct excerpt {
	const struct batch *batch;
	struct position position; /* of the next message */
	uint32_t count; /* messages left */
	const uint8_t *next;
	struct bytes pattern; /* the one that matched, or empty for a member of the room itself */
	bool is_channel; /* the name is in SPACE_CHANNELS */
};

#define BATCH_LENGTH_BYTES sizeof(uint32_t)

/* A batch with one reference and a body still to fill. NULL when out of memory. */
struct batch *batch_new(struct heap *heap, struct bytes room, struct bytes sender, size_t body_len);
struct batch *batch_hold(struct batch *batch);
/* `heap` is the calling worker's own. */
void batch_release(struct batch *batch, struct heap *heap);
/* Empties a list of batches, by `in_room`, that no history holds. */
void batch_release_all(struct list *batches, struct heap *heap);

/* Writes one message of a body, and returns where the next goes. */
uint8_t *batch_put_message(uint8_t *at, struct bytes message);

/* The messages of `batch` whose sequence is above `sequence`. */
struct excerpt batch_after(const struct batch *batch, uint64_t sequence);

static inline struct bytes batch_room(const struct batch *batch)
{
	return bytes_of(batch->data, batch->room_len);
}

static inline struct bytes batch_sender(const struct batch *batch)
{
	return bytes_of(batch->data + batch->room_len, batch->sender_len);
}

static inline uint8_t *batch_body(struct batch *batch)
{
	return batch->data + batch->room_len + batch->sender_len;
}

static inline uint64_t batch_last_sequence(const struct batch *batch)
{
	return batch->first.sequence + batch->count - 1;
}

/* Takes the next message from an excerpt that still has one. */
static inline struct bytes excerpt_take(struct excerpt *excerpt)
{
	const uint8_t *data = excerpt->next + BATCH_LENGTH_BYTES;
	uint32_t len;

	memcpy(&len, excerpt->next, sizeof(len));
	excerpt->next = data + len;
	excerpt->position.sequence++;
	excerpt->count--;
	return bytes_of(data, len);
}
