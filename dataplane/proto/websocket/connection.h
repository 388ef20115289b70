/* A stream that has become a WebSocket: what its endpoint provides, and how to write and close. */
#pragma once

#include "core/stream.h"
#include "proto/websocket/frame.h"

struct ws_message {
	enum ws_opcode opcode; /* WS_TEXT, and then it is valid UTF-8, or WS_BINARY */
	struct bytes payload;
};

/* Why the server closes. */
enum ws_ending {
	WS_END_SHUTDOWN,
	WS_END_TIMEOUT,
	WS_END_PROTOCOL,
	WS_END_NOT_TEXT,
	WS_END_BAD_UTF8,
	WS_END_DENIED,
	WS_END_TOO_LARGE,
	WS_END_SLOW,
	WS_END_LIMIT,
	WS_END_GAP, /* in what a join asked for */
	WS_END_MISSED, /* a gap in live messages */
	WS_END_UNSURE,
	WS_END_EXPIRED,
	WS_END_BANNED,
	WS_END_KICKED,
};

struct ws_farewell {
	const char *code;
	const char *reason;
	bool may_retry;
};

/* What a WebSocket is for. The stream's codec is the one in here. */
struct ws_endpoint {
	struct codec codec;
	/* The message is whole, and borrowed for the call. Returns false if it has paused the
	 * session, and wants the message again afterwards. */
	bool (*message)(struct stream *stream, struct ws_message message);

	/* The only one that it speaks. NULL if it carries any, and so takes the first offered. */
	const char *subprotocol;
	/* Optional: the largest message to take, in place of limits.message. */
	size_t (*message_max)(const struct settings *settings);
	/* Optional: write a few short frames to go before each ping, and before a close. */
	void (*put_heartbeat)(struct writer *out);
	void (*put_farewell)(struct writer *out, const struct ws_farewell *farewell);
};

/* This is the stream's `codec_state`, so that an idle member needs no memory of its own. */
struct __attribute__((may_alias)) ws_state {
	uint32_t awaits_pong : 1;
	uint32_t has_own_farewell : 1;
	uint32_t met_gap : 1; /* for a raw member */
	/* For /ws: counts that wrap round, from which it works out the id of each receipt. */
	uint32_t publishes : 14;
	uint32_t receipts : 14;
};

_Static_assert(sizeof(struct ws_state) == sizeof(uint32_t), "it fits codec_state");

static inline struct ws_state *ws_state_of(struct stream *stream)
{
	return (struct ws_state *)&stream->codec_state;
}

static inline const struct ws_endpoint *ws_endpoint_of(const struct stream *stream)
{
	return container_of(stream->session.codec, const struct ws_endpoint, codec);
}

/* Queues the frames that `put` writes. It may be called twice, and must then write the same. */
void ws_write(struct session *session, void (*put)(struct writer *out, const void *context),
	      const void *context);
void ws_send(struct session *session, enum ws_opcode opcode, struct bytes payload);

/* `reason` is ASCII, and is cut to what a close frame holds. Harmless once it is closing. */
void ws_close(struct stream *stream, enum ws_ending ending, const char *reason);
/* For what the client sent, so it follows the receipts of earlier publishes. Returns false if it
 * has paused the session instead, and the same input must be offered again. */
bool ws_fail(struct stream *stream, enum ws_ending ending, const char *reason);
/* Answers the payload of the client's close frame. */
void ws_answer_close(struct stream *stream, struct bytes payload);

/* For an endpoint's codec. */
void ws_heartbeat(struct stream *stream);
void ws_say_farewell(struct session *session, enum close_reason reason);
