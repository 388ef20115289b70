/* A stream's one timer: how long it may be silent, take over a request or a token, or leave a close
 * unfinished. For core/stream.c. */
#pragma once

#include "core/access.h"
#include "core/shard.h"
#include "core/stream.h"

void stream_clock_init(struct stream *stream);
/* Sets the timer for what the stream now waits for. */
void stream_clock_watch(struct stream *stream);
/* For a stream that is closing: gives its peer more time to take the rest and hang up. */
void stream_clock_await_end(struct stream *stream);

static inline bool stream_awaits_token(const struct stream *stream)
{
	const struct session *session = &stream->session;

	return session->codec->needs_rooms && !access_is_admitted(session) &&
	       session->shard->settings->auth_ns;
}

/* Nothing that a client does but showing a token puts off limits.auth_time. */
static inline void stream_clock_restart(struct stream *stream)
{
	if (!stream_awaits_token(stream))
		stream->active_ns = stream->session.shard->now_ns;
}

static inline void stream_clock_note_traffic(struct stream *stream)
{
	if (!stream->awaits_rest)
		stream_clock_restart(stream);
}
