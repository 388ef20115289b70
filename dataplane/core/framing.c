#include "core/framing.h"

static void frame(const struct shard *shard, const struct format *format, struct excerpt excerpt,
		  struct writer *out)
{
	if (excerpt.batch->kind == BATCH_MESSAGES)
		format->messages(shard, excerpt, out);
	else
		format->presence(excerpt.batch, out);
}

/* Framing into scratch first gives a block of the right size for the price of one copy. */
struct block *framing_make(struct shard *shard, const struct format *format, struct excerpt excerpt)
{
	struct writer out = writer_over(shard->scratch, sizeof(shard->scratch));
	struct block *block;

	frame(shard, format, excerpt, &out);
	block = block_new(shard, out.len);
	if (!block)
		return NULL;
	if (writer_fits(&out)) {
		block_append(block, writer_bytes(&out));
		return block;
	}
	out = writer_over(block->data, out.len);
	frame(shard, format, excerpt, &out);
	block->len = (uint32_t)out.len;
	return block;
}

size_t framing_measure(struct shard *shard, const struct format *format, struct excerpt excerpt)
{
	struct writer out = writer_over(shard->scratch, 0);

	frame(shard, format, excerpt, &out);
	return out.len;
}
