/* How a shard works through its deliveries: within a turn's budget, or all of them for a request
 * that must follow every earlier message. Codecs use shard_can_catch_up() in core/shard.h. */
#pragma once

#include "core/shard.h"

/* Orders the draft, and delivers as much as a turn may. */
void shard_deliver(struct shard *shard);
/* Resumes the sessions that shard_can_catch_up() paused, if the turn can afford it. */
void shard_resume_those_behind(struct shard *shard);
