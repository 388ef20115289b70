/* A session on a byte stream, as the socket engines see it.
 *
 * An engine moves bytes only through stream_received(), stream_gather() and stream_sent(), so a
 * layer that transforms them has one place to stand, with stream_strip_preamble() below it. It
 * follows the stream's state in its transport's flush(), whose resume() is stream_resume():
 *
 *   open      send what is unsent; read while stream_wants_input()
 *   closing   send what is unsent, shut the socket for writing, and read on until the peer's end,
 *             since closing with input unread would reset the connection and lose the last bytes
 *   finished  close the socket and stream_destroy()
 */
#pragma once

#include "core/session.h"

struct stream {
	struct session session;
	struct timer timer; /* silence, and then patience with a close */
	uint64_t active_ns; /* the last traffic; while `awaits_rest`, when that wait began */
	void *codec_memory; /* the codec's own, from session_alloc(); freed with the stream */
	struct block *input; /* what the codec has not consumed yet, or NULL */
	uint32_t input_start;
	uint32_t resume_at_unsent; /* if not 0, input is paused until less than this is unsent */
	uint32_t codec_state; /* the codec's own, zero at first */
	struct endpoint client; /* as a proxy names it, or else the peer; zero if it has none */
	bool input_ended : 1; /* the peer has sent all it will */
	bool awaits_rest : 1; /* of a request, against limits.request_time */
	bool has_file : 1; /* one is being opened or sent, and input is paused */
	bool is_over_rate : 1; /* input is paused until its last read is paid for */
	bool is_relayed : 1; /* `client` is not the peer */
	bool has_place : 1; /* `client` has it counted, for limits.source_connections */

	/* A layer sets these. */
	bool layer_has_output : 1; /* it holds bytes that are still to be sent */
	bool layer_is_full : 1; /* input is paused until it has dealt with what it holds */
	bool input_is_cut_short : 1; /* the end may be forged, so the codec is not told of it */
};

/* `peer` is zero if it has no IP address. Returns false at a limit on connections, having written
 * to `parting` what to send before hanging up (see core/door.h), and if the filter refuses it. */
bool stream_open(struct stream *stream, struct shard *shard, const struct transport *transport,
		 const struct listener *listener, const struct endpoint *peer,
		 struct writer *parting);
/* Under the conditions of session_destroy(), or at any time between two events. */
void stream_destroy(struct stream *stream);

/* Takes what belongs to the listener's preamble from bytes off the wire, and returns the rest. The
 * service's codec sees the stream, and greets, only once the preamble is complete. */
struct bytes stream_strip_preamble(struct stream *stream, struct bytes bytes);
/* `bytes` is borrowed for the call. Bytes that arrive while input is paused are kept. */
void stream_received(struct stream *stream, struct bytes bytes);
/* The peer shut its side. On an error, call session_abort() instead. */
void stream_ended(struct stream *stream);

/* Lends the front of the output for one send, and returns how many vectors it filled. Every call
 * that returns more than 0 needs one stream_sent(), with 0 if nothing went, before the next. If
 * the engine can send what then remains, it calls session_mark_dirty(). */
unsigned stream_gather(struct stream *stream, struct iovec *vectors, unsigned max);
void stream_sent(struct stream *stream, size_t count);
/* The file that stream_gather() has come to, or NULL. The engine sends from its `offset`, and
 * reports with stream_sent(). For a layer, it reads the bytes instead. */
struct file *stream_file(const struct stream *stream);
/* In place of stream_sent(), for bytes that a peer who has left can no longer take. */
void stream_discard(struct stream *stream, size_t count);

bool stream_has_output(const struct stream *stream);
bool stream_wants_input(const struct stream *stream);
/* Aborted, or closing with everything sent and the peer's end seen. */
bool stream_is_finished(const struct stream *stream);

void stream_resume(struct session *session);
/* A transport's review(), for `client`. While `is_relayed`, the peer is the transport's to check.
 */
void stream_review(struct session *session);

/* For a layer: on a secure listener the codec sees the stream, and greets, only after this. Until
 * then, limits.request_time runs from the connection's start. */
void stream_begin_service(struct stream *stream);
/* For a layer: the peer has taken some of the bytes that it holds. */
void stream_note_progress(struct stream *stream);
/* For core/file.c. */
void stream_set_has_file(struct stream *stream, bool has_file);
/* For a preamble: names the real client, whom the filter may refuse. It can lose the standing of a
 * local one, never gain it. */
void stream_set_client(struct stream *stream, const struct endpoint *client);
/* For a codec: from now on the stream carries only this client of a proxy, and keeps the place
 * that source_enter() gave, if it `has_place`. */
void stream_dedicate(struct stream *stream, const struct ip *client, bool has_place);
/* For a codec: pauses input until half of what is unsent now has gone. */
void stream_await_output(struct stream *stream);
/* For a codec: hands the stream to another, which is not asked to greet. `codec_memory` is freed
 * and `codec_state` zeroed. From input(), return at once: the new codec gets what is left. */
void stream_switch_codec(struct stream *stream, const struct codec *codec);

static inline struct stream *stream_of(struct session *session)
{
	return container_of(session, struct stream, session);
}

static inline bool stream_is_open(const struct stream *stream)
{
	return stream->session.state == SESSION_OPEN;
}

static inline struct endpoint stream_client_of(struct session *session)
{
	return stream_of(session)->client;
}
