/* How a stream is counted against its client's source, and turned away at a limit or in a drain. */
#pragma once

#include "core/stream.h"

/* Holds any answer to a client that is turned away. */
#define PARTING_MAX 512

/* Writes what the listener's service says to a client that gets no session, if anything. */
void door_put_parting(const struct listener *listener, enum refusal refusal, struct writer *out);

/* For core/stream.c. The first two need no session. */
enum refusal door_enter(struct stream *stream, struct shard *shard,
			const struct listener *listener);
void door_leave(struct stream *stream, struct shard *shard);
/* For the client that a preamble has named. On false, the session is closing. */
bool door_admit_named(struct stream *stream, const struct listener *listener);
