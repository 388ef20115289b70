/* The two streams: making them, and checking that they are as Yodel needs them. */
#pragma once

#include "cluster/link.h"

struct log_state {
	uint64_t epoch; /* random, not 0, and kept in the stream's description */
	uint64_t first, last; /* sequences; with no record, `first` is past `last` or both are 0 */
	uint64_t leader; /* a hash of the leader's name */
};

/* Asks after the log. With `is_thorough`, or if the log is missing, it also makes whichever stream
 * is missing and checks both. Returns 0, -EAGAIN if NATS cannot say now, or -EINVAL if a stream is
 * set up otherwise or cannot be made. */
int streams_survey(struct cluster *cluster, bool is_thorough, struct log_state *state,
		   struct error *error);
