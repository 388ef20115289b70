/* Turns a batch into one protocol's bytes, in a block that members can share. */
#pragma once

#include "core/shard.h"

/* A block with one reference, or NULL when out of memory. For a notice, `excerpt` is empty. */
struct block *framing_make(struct shard *shard, const struct format *format,
			   struct excerpt excerpt);
/* How long that block would be. */
size_t framing_measure(struct shard *shard, const struct format *format, struct excerpt excerpt);
