/* Delivers a parcel to one worker's members: one framing for each format, one step each member. */
#pragma once

#include "core/parcel.h"

/* Returns how many members it looked at. */
size_t fanout_deliver(struct shard *shard, const struct parcel *parcel);
