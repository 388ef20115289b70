/* libyodel's state machine: datagrams and the time go in, datagrams and events come out. It does
 * no I/O, reads no clock and has no randomness of its own, so a simulation can drive it.
 *
 * Its owner takes turns like this, and takes the next by client_deadline_ns() at the latest:
 *
 *	for each datagram that came:  client_receive()
 *	client_advance()
 *
 * The requests, the events and the rules for a handler are those of yodel.h. Options are whole
 * structures here: never NULL, with `size` ignored.
 *
 * Threading: a client belongs to one thread.
 */
#pragma once

#include "base/error.h"
#include "client/yodel.h"
#include "proto/datagram/link.h"
#include "proto/datagram/wire_frames.h"

#define CLIENT_NAME_MAX 64

struct client;

/* The owner embeds the client, and finds itself with container_of(). */
struct client_ops {
	/* Sends `head` and `body`, which are borrowed, as one datagram, or loses it. */
	void (*send)(struct client *client, struct bytes head, struct bytes body);
	/* Unguessable bytes. */
	void (*random)(struct client *client, void *bytes, size_t len);
};

enum client_state {
	CLIENT_WAITING, /* for the time of the next attempt */
	CLIENT_AWAITING_COOKIE,
	CLIENT_AWAITING_WELCOME,
	CLIENT_CONNECTED,
	CLIENT_CLOSED,
};

/* Why a session ended, or a request was refused. */
struct cause {
	uint32_t reason; /* enum yodel_reason */
	char text[256];
};

/* What a TO frame said. */
struct destination {
	uint8_t flags;
	uint64_t lifetime_ms;
	size_t room_len; /* 0 before the first */
	char room[YODEL_ROOM_MAX];
};

/* What a FROM frame said. */
struct origin {
	struct subscription *subscription; /* NULL if the traffic is unwanted */
	struct position next;
	bool vouched, is_answer, is_loose;
	size_t room_len;
	char room[YODEL_ROOM_MAX + 1];
	char sender[UINT8_MAX + 1];
};

struct client {
	const struct client_ops *ops;
	struct yodel_options options; /* with the defaults filled in */
	char name[CLIENT_NAME_MAX + 1];
	char token[YODEL_TOKEN_MAX + 1]; /* empty if it has none */
	enum client_state state;
	bool is_paused;
	bool has_resumed; /* the link has yet to hear of it */

	unsigned failures; /* attempts in a row that led to no lasting session */
	uint64_t began_ns; /* the attempt, or the session */
	uint64_t retry_ns; /* when to begin an attempt, or to repeat its last packet */
	struct wire_id nonce, id;

	/* Of the session. */
	struct link link;
	size_t message_max;
	uint64_t timeout_ns;
	uint64_t now_ns, heard_ns, sent_ns, pinged_ns;
	uint64_t doubted_ns; /* the first sign since `heard_ns` that the server has lost it */
	struct cause fault; /* found inside a call from the link, and acted on after it */
	struct destination destination;
	struct origin origin;

	/* Of struct request, in order. */
	struct list unsent, unanswered, loose;
	size_t queued_bytes;

	struct list subscriptions;
	void *subscriptions_by_room; /* a tsearch() tree */
};

/* The first attempt begins at the first client_advance(). Returns 0, -EINVAL or -ENOTSUP. */
int client_init(struct client *client, const struct client_ops *ops,
		const struct yodel_options *options, struct error *error);
/* As yodel_close(): afterwards the client holds no memory. */
void client_close(struct client *client);

/* Takes any bytes that came from the server's address. */
void client_receive(struct client *client, struct bytes datagram, uint64_t now_ns);
/* The network reported an errno. It ends an attempt, but a session may well outlive it. */
void client_unreachable(struct client *client, int number, uint64_t now_ns);
/* The layer below is ready, so the attempt need not wait to repeat its hello. */
void client_hurry(struct client *client);
/* The layer below has failed, which ends the session or the attempt. */
void client_lose_path(struct client *client, struct cause cause, bool try_again, uint64_t now_ns);
/* Something that anybody could have sent says that the server has lost the session. That is
 * believed only if it goes on, while the server does not answer. */
void client_doubt(struct client *client, uint64_t now_ns);
void client_advance(struct client *client, uint64_t now_ns);
/* May be in the past. NEVER once it is closed. */
uint64_t client_deadline_ns(const struct client *client);

void client_set_paused(struct client *client, bool is_paused);

int client_join(struct client *client, const char *room, const struct yodel_join_options *options);
int client_leave(struct client *client, const char *room, uint64_t flags);
int client_publish(struct client *client, const char *room, struct bytes message, uint64_t tag,
		   const struct yodel_publish_options *options);
/* `type` is WIRE_WHO, WIRE_GET_LAST or WIRE_CLEAR_LAST. */
int client_query(struct client *client, enum wire_frame_type type, const char *room, uint64_t tag);
int client_set_token(struct client *client, const char *token, uint64_t tag);

static inline struct yodel_position position_to_public(struct position position)
{
	return (struct yodel_position){ { position.epoch, position.sequence } };
}

static inline struct position position_from_public(struct yodel_position position)
{
	return (struct position){ .epoch = position.opaque[0], .sequence = position.opaque[1] };
}
