/* Redis's protocol, as docs/redis.md describes it.
 *
 * A connection's version is which of the two codecs it has. Its `codec_state` counts its shard
 * channels, and its `codec_memory` exists only while a command is half read.
 */
#pragma once

#include "core/session.h"
#include "proto/resp/encode.h"

/* A connection starts with the first. */
extern const struct codec resp2_codec, resp3_codec;

static inline enum resp_version resp_version(const struct session *session)
{
	return session->codec == &resp3_codec ? RESP3 : RESP2;
}

static inline void resp_set_version(struct session *session, enum resp_version version)
{
	session->codec = version == RESP3 ? &resp3_codec : &resp2_codec;
}

/* RESP2 cannot tell a reply from a message, so a subscriber may send only a few commands. */
static inline bool resp_is_in_subscribed_mode(const struct session *session)
{
	return session->member_count && resp_version(session) == RESP2;
}
