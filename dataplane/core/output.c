#include "core/output.h"

#include "core/file.h"
#include "core/memory.h"
#include "core/session.h"
#include "core/shard.h"

/* Behind other output, so few bytes are cheaper to copy than to track and to send as a vector.
 * It also keeps what a stalled member pins within about three times what it is owed. */
#define COPY_MAX 256

#define OWN_BLOCK_MIN 256
#define OWN_BLOCK_MAX (16 * KIB)

/* From `start` to the end of the block. */
struct span {
	struct span *next;
	struct block *block;
	struct file *file; /* if not NULL, the block is empty and this is what the span holds */
	uint32_t start;
};

struct block *block_new(struct shard *shard, size_t capacity)
{
	struct block *block = heap_alloc(&shard->heap, sizeof(*block) + capacity);

	if (!block)
		return NULL;
	*block = (struct block){ .references = 1, .size = (uint32_t)heap_size_of(block) };
	shard->memory.held += block->size;
	return block;
}

void block_release(struct shard *shard, struct block *block)
{
	if (--block->references)
		return;
	shard->memory.held -= block->size;
	heap_free(&shard->heap, block);
}

struct block *block_hold(struct session *session, struct block *block)
{
	block->references++;
	session->pinned += block->size;
	return block;
}

void block_let_go(struct session *session, struct block *block)
{
	session->pinned -= block->size;
	block_release(session->shard, block);
}

static struct bytes span_bytes(const struct span *span)
{
	return bytes_after(block_bytes(span->block), span->start);
}

static bool append_span(struct session *session, struct block *block)
{
	struct output *output = &session->output;
	struct span *span = session_alloc(session, sizeof(*span));

	if (!span)
		return false;
	*span = (struct span){ .block = block_hold(session, block) };
	if (output->last)
		output->last->next = span;
	else
		output->first = span;
	output->last = span;
	output->unsent += block->len;
	return true;
}

/* Returns the next. */
static struct span *free_span(struct session *session, struct span *span)
{
	struct span *next = span->next;

	session->output.unsent -= (uint32_t)span_bytes(span).len;
	if (span->file)
		file_close(span->file);
	block_let_go(session, span->block);
	session_free(session, span);
	return next;
}

static struct block *own_tail(const struct output *output)
{
	return output->last && !output->last->block->shared ? output->last->block : NULL;
}

/* Each own block in a row is twice the one before, so many small writes make few vectors. */
static bool append_own_block(struct session *session, size_t needed)
{
	const struct block *tail = own_tail(&session->output);
	size_t size = tail ? MIN(2 * (size_t)tail->size, OWN_BLOCK_MAX) : OWN_BLOCK_MIN;
	struct block *block = block_new(session->shard, MAX(needed, size - sizeof(*block)));
	bool appended;

	if (!block)
		return false;
	appended = append_span(session, block);
	block_release(session->shard, block);
	return appended;
}

uint8_t *output_extend(struct session *session, size_t len)
{
	struct output *output = &session->output;
	struct block *tail = own_tail(output);

	if ((!tail || block_room(tail) < len) && !append_own_block(session, len))
		return NULL;
	tail = output->last->block;
	tail->len += (uint32_t)len;
	output->unsent += (uint32_t)len;
	return tail->data + tail->len - len;
}

bool output_copy(struct session *session, struct bytes bytes)
{
	uint8_t *room;

	if (bytes.len == 0)
		return true;
	room = output_extend(session, bytes.len);
	if (room)
		bytes_copy(room, bytes);
	return room != NULL;
}

bool output_share(struct session *session, struct block *block)
{
	if (block->len == 0 || (session->output.first && block->len <= COPY_MAX))
		return output_copy(session, block_bytes(block));
	block->shared = true;
	return append_span(session, block);
}

bool output_add_file(struct session *session, struct file *file)
{
	struct block *block = block_new(session->shard, 0);
	bool appended;

	if (!block)
		return false;
	block->shared = true; /* so that nothing is written into it */
	appended = append_span(session, block);
	if (appended)
		session->output.last->file = file;
	block_release(session->shard, block);
	return appended;
}

struct file *output_front_file(const struct output *output)
{
	return output->first ? output->first->file : NULL;
}

struct bytes output_front(const struct output *output)
{
	return output->first ? span_bytes(output->first) : bytes_of(NULL, 0);
}

unsigned output_lend(struct output *output, struct iovec *vectors, unsigned max)
{
	unsigned count = 0;

	output->lent = 0;
	for (struct span *span = output->first; span && !span->file && count < max;
	     span = span->next) {
		size_t len = span_bytes(span).len;

		vectors[count++] = (struct iovec){ span->block->data + span->start, len };
		output->lent += (uint32_t)len;
	}
	return count;
}

static void drop_first(struct session *session)
{
	struct output *output = &session->output;

	output->first = free_span(session, output->first);
	if (!output->first)
		output->last = NULL;
}

static void consume_file(struct session *session, struct file *file, size_t count)
{
	file->offset += count;
	file->unsent -= count;
	if (!file->unsent)
		drop_first(session);
}

static void consume_bytes(struct session *session, size_t count)
{
	struct output *output = &session->output;

	while (count && count >= span_bytes(output->first).len) {
		count -= span_bytes(output->first).len;
		drop_first(session);
	}
	if (count) {
		output->first->start += (uint32_t)count;
		output->unsent -= (uint32_t)count;
	}
}

void output_consume(struct session *session, size_t count)
{
	struct file *file = output_front_file(&session->output);

	session->output.lent = 0;
	if (file)
		consume_file(session, file, count);
	else
		consume_bytes(session, count);
}

void output_clear(struct session *session)
{
	while (session->output.first)
		drop_first(session);
}

void output_cut(struct session *session)
{
	struct output *output = &session->output;
	struct span *kept = output->first;

	if (!kept)
		return;
	for (size_t len = span_bytes(kept).len; len < output->lent; len += span_bytes(kept).len)
		kept = kept->next;
	while (kept->next)
		kept->next = free_span(session, kept->next);
	output->last = kept;
}
