/* The queue of requests: taking them in, packing them into packets, and seeing them out. */
#include <errno.h>
#include <stdlib.h>

#include "client/parts.h"
#include "proto/datagram/wire_session.h"

_Static_assert(YODEL_TOKEN_MAX + WIRE_CONNECT_TOKEN_OVERHEAD == WIRE_DATAGRAM_DEFAULT,
	       "the longest token fills a CONNECT that any path carries");

int request_check(const struct client *client, const char *room)
{
	if (!room || !room[0] || strlen(room) > YODEL_ROOM_MAX)
		return -EINVAL;
	return client->state == CLIENT_CLOSED ? -ESHUTDOWN : 0;
}

int request_check_token(const struct yodel_options *options, const char *token, struct error *error)
{
	size_t len = token ? strlen(token) : 0, limit = YODEL_TOKEN_MAX;

	if (options->datagram_bytes)
		limit = MIN(limit, options->datagram_bytes - WIRE_CONNECT_TOKEN_OVERHEAD);
	if (len == 0 || len > limit)
		return error_set(error, -EINVAL,
				 "the token has %zu bytes, and a datagram takes one of 1 to %zu",
				 len, limit);
	return 0;
}

/* A queue that filled up because the token ran out must still take the new one. */
static bool may_overfill(const struct client *client, const struct request *request)
{
	const struct request *last = list_last(&client->unsent, struct request, in_queue);

	return request->type == WIRE_AUTH && (!last || last->type != WIRE_AUTH);
}

/* Queues a copy of `draft` and of what it points to. */
static int enqueue(struct client *client, struct list *queue, const struct request *draft)
{
	size_t kept_len = draft->message.len <= WIRE_DATAGRAM_MAX ? draft->message.len : 0;
	size_t size = sizeof(*draft) + draft->room.len + 1 + kept_len;
	struct request *request;
	uint8_t *room, *message;

	if (client->queued_bytes && client->queued_bytes + size > client->options.queue_bytes &&
	    !may_overfill(client, draft))
		return -EAGAIN;
	request = malloc(size);
	if (!request)
		return -ENOMEM;
	room = (uint8_t *)(request + 1);
	message = bytes_copy(room, bytes_of(draft->room.data, draft->room.len + 1));
	bytes_copy(message, bytes_of(draft->message.data, kept_len));
	*request = *draft;
	request->room.data = room;
	request->message.data = message;
	request->charged_bytes = size;
	client->queued_bytes += size;
	list_append(queue, &request->in_queue);
	return 0;
}

static void release(struct client *client, struct request *request)
{
	list_remove(&request->in_queue);
	client->queued_bytes -= request->charged_bytes;
	free(request);
}

void request_finish(struct client *client, struct request *request, struct yodel_event *outcome)
{
	/* First, so that the handler finds room in the queue. */
	client->queued_bytes -= request->charged_bytes;
	list_remove(&request->in_queue);
	outcome->tag = request->tag;
	outcome->room = (const char *)request->room.data;
	client_emit(client, outcome);
	free(request);
}

void request_fail(struct client *client, struct request *request, enum yodel_event_type type,
		  const struct cause *cause)
{
	request_finish(client, request,
		       &(struct yodel_event){
			       .type = type, .reason = cause->reason, .text = cause->text });
}

static struct request *first_of(const struct list *queue)
{
	return list_first(queue, struct request, in_queue);
}

void requests_abandon_sent(struct client *client, const struct cause *cause)
{
	list_for_each (node, &client->loose)
		release(client, container_of(node, struct request, in_queue));
	list_for_each (node, &client->unanswered)
		request_fail(client, container_of(node, struct request, in_queue), YODEL_UNKNOWN,
			     cause);
}

void requests_refuse_unsent(struct client *client, const struct cause *cause)
{
	list_for_each (node, &client->unsent)
		request_fail(client, container_of(node, struct request, in_queue), YODEL_REFUSED,
			     cause);
}

/* Keeps what was written since `start` only if it all fits. */
static bool commit(struct writer *out, size_t start)
{
	if (writer_fits(out))
		return true;
	out->len = start;
	return false;
}

/* Writes a TO, unless the last one still holds. */
static bool put_destination(struct writer *out, struct destination *last,
			    const struct request *publish)
{
	size_t start = out->len;

	if (last->flags == publish->flags && last->lifetime_ms == publish->lifetime_ms &&
	    bytes_equal(bytes_of(last->room, last->room_len), publish->room))
		return true;
	wire_put_to(out,
		    &(struct wire_to){ { publish->flags, publish->room }, publish->lifetime_ms });
	if (!commit(out, start))
		return false;
	last->flags = publish->flags;
	last->lifetime_ms = publish->lifetime_ms;
	last->room_len = publish->room.len;
	bytes_copy(last->room, publish->room);
	return true;
}

/* Returns false if the packet has no room for it. Its TO may have gone in even so. */
static bool put_request(struct writer *out, struct destination *destination,
			struct request *request)
{
	size_t start;

	if (request->type == WIRE_PUBLISH && !put_destination(out, destination, request))
		return false;
	start = out->len;
	if (request->type == WIRE_PUBLISH || request->type == WIRE_AUTH)
		wire_put_frame(out, request->type, request->message);
	else if (request->type == WIRE_JOIN)
		wire_put_join(out, &container_of(request, struct subscription, join)->terms);
	else
		wire_put_request(out, request->type,
				 &(struct wire_target){ request->flags, request->room });
	return commit(out, start);
}

/* The server's limits.message does not hold for a token. */
static size_t size_limit(const struct client *client, const struct request *request)
{
	return request->type == WIRE_AUTH ? wire_message_max(client->link.setup.datagram_bytes)
					  : client->message_max;
}

static bool is_too_large(const struct client *client, const struct request *request)
{
	return request->message.len > size_limit(client, request);
}

static int enqueue_loose(struct client *client, struct request *publish)
{
	uint8_t frames[WIRE_DATAGRAM_MAX];
	struct writer trial = writer_over(frames, link_capacity(&client->link));

	if (client->state != CLIENT_CONNECTED)
		return -ENOTCONN;
	if (is_too_large(client, publish) ||
	    !put_request(&trial, &(struct destination){ 0 }, publish))
		return -EMSGSIZE;
	return enqueue(client, &client->loose, publish);
}

int client_publish(struct client *client, const char *room, struct bytes message, uint64_t tag,
		   const struct yodel_publish_options *options)
{
	struct request publish = { .type = WIRE_PUBLISH, .message = message, .tag = tag };
	int failure = request_check(client, room);

	if (failure)
		return failure;
	if (options->flags & ~(uint64_t)(YODEL_PUBLISH_LAST_VALUE | YODEL_PUBLISH_NO_ACK))
		return -ENOTSUP;
	if (options->flags & YODEL_PUBLISH_LAST_VALUE)
		publish.flags = WIRE_FLAG_LAST_VALUE;
	else if (options->lifetime_ms)
		return -EINVAL;
	publish.room = bytes_of_text(room);
	publish.lifetime_ms = options->lifetime_ms;
	if (options->flags & YODEL_PUBLISH_NO_ACK)
		return enqueue_loose(client, &publish);
	return enqueue(client, &client->unsent, &publish);
}

int client_query(struct client *client, enum wire_frame_type type, const char *room, uint64_t tag)
{
	int failure = request_check(client, room);

	if (failure)
		return failure;
	return enqueue(client, &client->unsent,
		       &(struct request){ .type = type, .room = bytes_of_text(room), .tag = tag });
}

int client_set_token(struct client *client, const char *token, uint64_t tag)
{
	struct request auth = { .type = WIRE_AUTH, .room = bytes_of_text(""), .tag = tag };
	struct error unused;
	int failure = request_check_token(&client->options, token, &unused);

	if (failure)
		return failure;
	if (client->state == CLIENT_CLOSED)
		return -ESHUTDOWN;
	auth.message = bytes_of_text(token);
	failure = enqueue(client, &client->unsent, &auth);
	if (!failure)
		copy_text(client->token, sizeof(client->token), auth.message);
	return failure;
}

/* A message that is too large is refused here, but in its turn: after all earlier outcomes. */
bool requests_can_go(const struct client *client)
{
	const struct request *request = first_of(&client->unsent);

	return request && (!is_too_large(client, request) || list_is_empty(&client->unanswered));
}

static void refuse_too_large(struct client *client, struct request *request)
{
	struct cause cause = cause_of(YODEL_REASON_TOO_LARGE,
				      "the %s is %zu bytes, and the limit over UDP is %zu",
				      request->type == WIRE_AUTH ? "token" : "message",
				      request->message.len, size_limit(client, request));

	request_fail(client, request, YODEL_REFUSED, &cause);
}

static void send_packet(struct client *client)
{
	uint8_t frames[WIRE_DATAGRAM_MAX];
	struct writer out = writer_over(frames, link_capacity(&client->link));
	struct request *request;

	while ((request = first_of(&client->unsent)) && !is_too_large(client, request) &&
	       put_request(&out, &client->destination, request)) {
		list_move_to_end(&client->unanswered, &request->in_queue);
		if (request->type == WIRE_JOIN)
			container_of(request, struct subscription, join)->state = SUBSCRIPTION_SENT;
	}
	if (!link_send(&client->link, writer_bytes(&out), client->now_ns))
		client->fault = cause_of(YODEL_REASON_NO_MEMORY, "the client is out of memory");
}

static void send_loose_packet(struct client *client)
{
	uint8_t frames[WIRE_DATAGRAM_MAX];
	struct writer out = writer_over(frames, link_capacity(&client->link));
	struct destination destination = { 0 }; /* the packet before it may be lost */

	list_for_each (node, &client->loose) {
		struct request *request = container_of(node, struct request, in_queue);

		if (!put_request(&out, &destination, request))
			break;
		release(client, request);
	}
	link_send_loose(&client->link, writer_bytes(&out), client->now_ns);
}

void requests_send(struct client *client)
{
	struct link *link = &client->link;

	while (!list_is_empty(&client->loose) && link_can_send_loose(link, client->now_ns))
		send_loose_packet(client);
	while (!client->fault.reason && requests_can_go(client) &&
	       link_can_send(link, client->now_ns)) {
		struct request *request = first_of(&client->unsent);

		if (is_too_large(client, request)) {
			/* One for each turn, or a handler that tries again would never let go. */
			refuse_too_large(client, request);
			return;
		}
		send_packet(client);
	}
}
