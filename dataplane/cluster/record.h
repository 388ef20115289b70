/* A record: one message of the stream, which holds batches of one room. docs/cluster-format.md
 * gives its format.
 *
 * A record's last message has the position record_position() of its sequence in the stream, and
 * the others count up to that. So the same number also stands for all of the stream up to there.
 */
#pragma once

#include "base/writer.h"
#include "core/batch.h"
#include "core/space.h"

#define RECORD_VERSION 1
#define RECORD_INDEX_BITS 16
#define RECORD_MESSAGES_MAX (1U << RECORD_INDEX_BITS)

static inline struct position record_position(uint64_t epoch, uint64_t stream_sequence)
{
	return (struct position){ epoch, stream_sequence << RECORD_INDEX_BITS };
}

/* The last record that lies wholly at or before this sequence of a position. */
static inline uint64_t record_through(uint64_t sequence)
{
	return sequence >> RECORD_INDEX_BITS;
}

/* What a reader knows of a record besides its bytes. */
struct record_context {
	struct position last; /* of its last message */
	uint64_t time_ns; /* for its batches */
	uint64_t node; /* the reader's own, to mark other nodes' batches as remote */
};

/* Appends a record's batches to `batches`, by `in_room`, each with a reference and its position.
 * Returns 0; -EPROTO if it is malformed or of another version; or -ENOMEM. A failure appends none.
 */
int record_open(struct bytes record, const struct record_context *context, struct heap *heap,
		enum space *space, struct list *batches);

/* A record is its head, and then batches that hold `messages` in all. */
void record_put_head(struct writer *out, enum space space, struct bytes room, uint64_t node,
		     uint32_t messages);
void record_put_batch(struct writer *out, const struct batch *batch);

/* How much each of those writes. */
size_t record_head_len(struct bytes room);
size_t record_batch_len(const struct batch *batch);
