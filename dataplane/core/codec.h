/* What the core asks of a protocol. A codec turns bytes into calls on the core, and these calls
 * back into bytes. */
#pragma once

#include "base/writer.h"
#include "core/batch.h"
#include "core/refusal.h"
#include "core/settings.h"
#include "core/space.h"

struct session;
struct shard;
struct stream;

/* How one protocol frames a room's traffic. A worker frames each batch once for each format and
 * shares the bytes, so they cannot depend on the member. A function may be called a second time
 * with a larger writer, and must then write the same. */
struct format {
	void (*messages)(const struct shard *shard, struct excerpt excerpt, struct writer *out);
	/* For BATCH_JOINED and BATCH_LEFT. Needed only if members ask for presence. */
	void (*presence)(const struct batch *notice, struct writer *out);
};

/* The outcome of `count` consecutive publishes that had the same tag. */
struct receipt {
	enum refusal refusal;
	uint32_t tag;
	uint32_t count;
	uint32_t receivers; /* of each message, counting a member once for each of its patterns */
	struct position first;
};

/* A join that was granted. Its replay, if any, and then live messages follow. */
struct admission {
	struct bytes room;
	struct position position; /* what follows is whole from just after here; 0 for a pattern */
	uint32_t members;
	uint32_t tag; /* that of the request */
	enum delivery delivery;
	bool is_pattern;
	bool gap; /* what the join asked to have replayed is gone, or more than a backlog holds */
};

/* Any of these that a protocol has no use for may be NULL. */
struct codec {
	const struct format *format;

	/* Streams only: a client connected. */
	void (*greet)(struct stream *stream);
	/* Streams only: the whole answer to a client that gets no session, in place of a greeting.
	 */
	void (*turn_away)(const char *cause, struct writer *out);
	/* Streams only: returns how much of `input` it consumed. The rest is offered again, with
	 * whatever follows it, so the codec must bound what it leaves. `at_end`: nothing follows.
	 */
	size_t (*input)(struct stream *stream, struct bytes input, bool at_end);
	/* Streams only: input that is left unconsumed for limits.request_time, other than in a
	 * pause, closes the session with CLOSE_STALLED. Consuming any of it restarts that clock. */
	bool times_requests;
	/* Streams only: it is of no use without rooms, so a session that may not use them is closed
	 * at limits.auth_time with CLOSE_NO_TOKEN. */
	bool needs_rooms;
	/* Streams only: nothing has moved either way for http.heartbeat. Replaces limits.idle. */
	void (*heartbeat)(struct stream *stream);

	/* Every publish gets a receipt, in order, and before any later reply to the session. */
	void (*published)(struct session *session, const struct receipt *receipt);
	void (*joined)(struct session *session, const struct admission *admission);
	/* A new token does not grant a room, and the session has left it. A codec that cannot say
	 * so leaves this out, and its session is closed with CLOSE_RIGHTS_LOST. */
	void (*evicted)(struct session *session, struct bytes room, enum space space);
	/* The session is closing; this is the last chance to write. It can come in the middle of
	 * any call on the core, so it must not release what the codec may be reading. */
	void (*farewell)(struct session *session, enum close_reason reason);
};
