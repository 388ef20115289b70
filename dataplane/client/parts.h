/* What the files of the state machine ask of each other. */
#pragma once

#include "client/client.h"

/* A frame that the server is to answer or, on the loose list, a publish that it is not. */
struct request {
	struct list in_queue;
	enum wire_frame_type type;
	uint8_t flags; /* WIRE_FLAG_* */
	struct bytes room; /* with a zero after it */
	struct bytes message; /* or a token; only its length, if no datagram could hold it */
	uint64_t lifetime_ms;
	uint64_t tag;
	size_t charged_bytes;
};

enum subscription_state {
	SUBSCRIPTION_UNSENT,
	SUBSCRIPTION_SENT,
	SUBSCRIPTION_JOINED,
};

/* A room or pattern that the caller wants to be in. It embeds its own requests, so that neither
 * leaving nor resuming can fail. */
struct subscription {
	struct request join, leave;
	struct list in_client;
	struct wire_join terms; /* of the next join: the position follows the messages */
	enum subscription_state state; /* in the present session */
	bool was_joined; /* in any session */
	bool is_latest;
	bool awaits_old_value; /* after a gap, the last value comes from before the position */
	bool is_leaving; /* the caller has left, and the server has yet to */
	char room[];
};

/* event.c */

/* Fills in what is missing from `event`, and calls the handler. */
void client_emit(struct client *client, struct yodel_event *event);
void client_emit_cause(struct client *client, struct yodel_event *event, const struct cause *cause);
struct cause cause_of(uint32_t reason, const char *format, ...) PRINTF_LIKE(2, 3);
struct cause cause_from_server(uint32_t reason, struct bytes text);
/* Copies as much as fits, and a zero. Returns how much that was. */
size_t copy_text(char *to, size_t size, struct bytes text);

/* session.c */

/* Sends a datagram that is no part of the link's traffic. */
void client_send(struct client *client, const struct writer *out);

/* handshake.c */

void handshake_begin(struct client *client);
/* Sends the present step, and sets `retry_ns` for its repeat. */
void handshake_send(struct client *client);
/* These ignore what is malformed or out of turn. */
void handshake_take_cookie(struct client *client, struct bytes body);
void handshake_take_welcome(struct client *client, struct bytes body);

/* requests.c */

/* Returns 0, -EINVAL or -ESHUTDOWN. */
int request_check(const struct client *client, const char *room);
/* Returns 0 or -EINVAL. */
int request_check_token(const struct yodel_options *options, const char *token,
			struct error *error);
/* Whether the first unsent request, if there is one, can go once the link allows. */
bool requests_can_go(const struct client *client);
void requests_send(struct client *client);
/* These take a request off its list, report its outcome and free it. Not for a join or a leave. */
void request_finish(struct client *client, struct request *request, struct yodel_event *outcome);
void request_fail(struct client *client, struct request *request, enum yodel_event_type type,
		  const struct cause *cause);
/* These come after subscriptions_requeue() or subscriptions_free(). */
void requests_abandon_sent(struct client *client, const struct cause *cause);
void requests_refuse_unsent(struct client *client, const struct cause *cause);

/* subscriptions.c */

/* NULL unless the caller is in it and the server has been asked. */
struct subscription *subscription_find(struct client *client, struct bytes room, bool is_pattern);
/* These take the server's answers. */
void subscription_joined(struct client *client, struct subscription *subscription,
			 const struct wire_joined *joined);
void subscription_refused(struct client *client, struct subscription *subscription,
			  const struct cause *cause);
void subscription_free(struct client *client, struct subscription *subscription);
/* The session is over: puts a join for each at the front of the queue. */
void subscriptions_requeue(struct client *client);
void subscriptions_free(struct client *client);

/* frames.c: the link's deliver() and deliver_loose(). They set `fault` on a frame that is wrong. */

size_t frames_take(struct client *client, struct bytes frames);
void frames_take_loose(struct client *client, struct bytes frames);
