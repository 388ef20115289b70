/* The relay: the one worker that takes what the cluster has stored, in the cluster's order, and
 * posts it to the workers that have members, as a publisher's worker does for a local room. */
#pragma once

#include "core/errand.h"
#include "core/member.h"

#define RELAY_WORKER 0

/* A LETTER_NEWS. The link makes it, adds `cost` to the uplink's `news_bytes`, and lets go. */
struct news {
	struct letter letter;
	/* With its position. NULL says that messages were lost, and that the rest follow `restart`.
	 */
	struct batch *batch;
	enum space space;
	uint32_t cost;
	struct position restart;
	enum presence presence; /* if the batch is a notice, which has no position: who it is for */
};

struct relay {
	struct letter_queue queue; /* of LETTER_NEWS and LETTER_FOLLOWED */
	struct session publisher; /* only ever holds the credit of its parcels */
};

bool relay_has_work(const struct shard *shard);
/* Passes on as much as its credit and a turn allow. */
void relay_pass_on(struct shard *shard);
/* For every worker whose `has_lost_news` is set: closes the members who may have missed some. */
void relay_close_members(struct shard *shard);
