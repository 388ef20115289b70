/* Frees the history and last values that have expired in rooms that nobody touches. Readers check
 * for expiry themselves, so its pace decides only how soon the memory comes back. */
#pragma once

#include "core/shard.h"

/* One shard sweeps for all. */
void sweep_start(struct shard *shard);
