/* Where a worker's sessions lie, for core/census.h. Unlike the shard's list of them, a pool keeps
 * its order, so an index can mark a place in it. */
#pragma once

#include "base/address.h"
#include "base/pool.h"

struct session;

enum session_kind {
	SESSIONS_ON_STREAMS,
	SESSIONS_ON_DATAGRAMS,
	SESSION_KINDS,
};

/* The pool's owner sets this in the shard before the first turn. */
struct session_pool {
	const struct pool *pool; /* NULL if the worker has no sessions of this kind */
	size_t offset; /* of the session in a slot */
	struct endpoint (*client_of)(struct session *session); /* zero if it has no address */
};
