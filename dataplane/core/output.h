/* A session's unsent bytes: a list of spans in arrival order, each over a block that is either
 * shared with other members or the session's own. A span always ends where a frame ends. One may
 * instead stand for a part of a file. */
#pragma once

#include <sys/uio.h>

#include "base/bytes.h"

struct file;
struct session;
struct shard;

/* Bytes on one worker, counted against limits.memory once however many sessions hold them. */
struct block {
	uint32_t references;
	uint32_t len;
	uint32_t size; /* all the memory it takes, this header included */
	bool shared;
	uint8_t data[];
};

struct span;

struct output {
	struct span *first, *last;
	uint32_t unsent; /* bytes in memory */
	uint32_t lent; /* bytes at the front that the kernel may be reading */
};

/* An empty block with one reference and room for at least `capacity` bytes, or NULL. */
struct block *block_new(struct shard *shard, size_t capacity);
void block_release(struct shard *shard, struct block *block);

/* A reference for which the session is charged the whole block. */
struct block *block_hold(struct session *session, struct block *block);
void block_let_go(struct session *session, struct block *block);

static inline struct bytes block_bytes(const struct block *block)
{
	return bytes_of(block->data, block->len);
}

static inline size_t block_room(const struct block *block)
{
	return block->size - sizeof(*block) - block->len;
}

static inline void block_append(struct block *block, struct bytes bytes)
{
	bytes_copy(block->data + block->len, bytes);
	block->len += (uint32_t)bytes.len;
}

/* These return false when out of memory. Codecs use session_write(), which enforces the limits. */
bool output_copy(struct session *session, struct bytes bytes);
bool output_share(struct session *session, struct block *block);
/* Adds `len` bytes, at least 1, for the caller to fill at once. NULL when out of memory. */
uint8_t *output_extend(struct session *session, size_t len);
/* On success the output has the file, and closes it once it is sent or dropped. */
bool output_add_file(struct session *session, struct file *file);

/* NULL unless a file is at the very front. */
struct file *output_front_file(const struct output *output);
/* The whole frames at the front that lie together in memory; empty if nothing is unsent. */
struct bytes output_front(const struct output *output);
/* Describes the front, up to any file, in at most `max` vectors, and returns how many it used. The
 * bytes stay where they are until the next output_consume(), even if the session closes. */
unsigned output_lend(struct output *output, struct iovec *vectors, unsigned max);
/* Drops `count` bytes of the loan, or of the file at the front, and ends any loan. */
void output_consume(struct session *session, size_t count);
void output_clear(struct session *session);

/* Drops all but what is lent and the rest of the first span, so the stream ends on a whole frame.
 */
void output_cut(struct session *session);
