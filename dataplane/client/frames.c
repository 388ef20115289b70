/* The server's frames: answers, each to the oldest request, and the traffic of rooms. A function
 * that takes a frame returns false if the frame is malformed or out of place. */
#include "client/parts.h"

/* The request that the next answer is for, if it is of this type. */
static struct request *awaited(const struct client *client, enum wire_frame_type type)
{
	struct request *request = list_first(&client->unanswered, struct request, in_queue);

	return request && request->type == type ? request : NULL;
}

/* A member that skips its own messages would otherwise ask for them on its next resume. Only
 * the very next sequence shows that nothing came between, and a shared room's seldom is. */
static void pass_own(struct client *client, struct bytes room, struct position position)
{
	struct subscription *subscription = subscription_find(client, room, false);
	struct position *last;

	if (!subscription || !(subscription->terms.target.flags & WIRE_FLAG_SKIP_OWN))
		return;
	last = &subscription->terms.position;
	if (last->epoch == position.epoch && last->sequence + 1 == position.sequence &&
	    subscription->state == SUBSCRIPTION_JOINED)
		*last = position;
}

static bool take_published(struct client *client, struct bytes body)
{
	struct wire_published published;

	if (!wire_parse_published(body, &published))
		return false;
	for (struct position at = published.first; published.count--; at.sequence++) {
		struct request *request = awaited(client, WIRE_PUBLISH);

		if (!request)
			return false;
		pass_own(client, request->room, at);
		request_finish(client, request,
			       &(struct yodel_event){ .type = YODEL_PUBLISHED,
						      .position = position_to_public(at) });
	}
	return true;
}

static enum yodel_event_type outcome_of(const struct cause *cause)
{
	return cause->reason == YODEL_REASON_UNSURE || cause->reason == YODEL_REASON_NOT_KEPT
		       ? YODEL_UNKNOWN
		       : YODEL_REFUSED;
}

/* An outage must not cost the caller a room that it had. The next session may find a better node.
 */
static void refuse_join(struct client *client, struct request *request, const struct cause *cause)
{
	struct subscription *subscription = container_of(request, struct subscription, join);

	if (subscription->was_joined && cause->reason == YODEL_REASON_UNAVAILABLE)
		client->fault = *cause;
	else
		subscription_refused(client, subscription, cause);
}

static bool take_refused(struct client *client, struct bytes body)
{
	struct wire_refused refused;
	struct cause cause;

	if (!wire_parse_refused(body, &refused))
		return false;
	cause = cause_from_server(refused.code, refused.text);
	while (refused.count--) {
		struct request *request = list_first(&client->unanswered, struct request, in_queue);

		if (!request)
			return false;
		if (request->type == WIRE_JOIN)
			refuse_join(client, request, &cause);
		else if (request->type == WIRE_LEAVE)
			subscription_free(client,
					  container_of(request, struct subscription, leave));
		else
			request_fail(client, request, outcome_of(&cause), &cause);
	}
	return true;
}

static bool take_joined(struct client *client, struct bytes body)
{
	struct request *request = awaited(client, WIRE_JOIN);
	struct wire_joined joined;

	if (!request || !wire_parse_joined(body, &joined))
		return false;
	subscription_joined(client, container_of(request, struct subscription, join), &joined);
	return true;
}

static bool take_left(struct client *client)
{
	struct request *request = awaited(client, WIRE_LEAVE);

	if (request)
		subscription_free(client, container_of(request, struct subscription, leave));
	return request;
}

static bool take_done(struct client *client, struct bytes body)
{
	struct request *request = list_first(&client->unanswered, struct request, in_queue);
	struct yodel_event outcome = { .type = YODEL_DONE };

	if (!request || request->type < WIRE_WHO || !wire_parse_number(body, &outcome.count))
		return false;
	request_finish(client, request, &outcome);
	return true;
}

static bool take_member(struct client *client, struct bytes body)
{
	struct request *request = awaited(client, WIRE_WHO);
	char text[UINT8_MAX + 1];
	struct wire_member member;

	if (!request || !wire_parse_member(body, &member))
		return false;
	copy_text(text, sizeof(text), member.name);
	client_emit(client,
		    &(struct yodel_event){ .type = YODEL_MEMBER,
					   .flags = member.vouched ? YODEL_EVENT_VOUCHED : 0,
					   .room = (const char *)request->room.data,
					   .name = text,
					   .tag = request->tag });
	return true;
}

static bool is_live(const struct subscription *subscription)
{
	return subscription && subscription->state == SUBSCRIPTION_JOINED &&
	       !subscription->is_leaving;
}

static bool take_presence(struct client *client, struct bytes body)
{
	struct subscription *subscription;
	struct wire_presence presence;
	char name[UINT8_MAX + 1];

	if (!wire_parse_presence(body, &presence))
		return false;
	subscription = subscription_find(client, presence.room, false);
	if (!is_live(subscription))
		return true;
	copy_text(name, sizeof(name), presence.name);
	client_emit(client,
		    &(struct yodel_event){
			    .type = presence.joined ? YODEL_MEMBER_JOINED : YODEL_MEMBER_LEFT,
			    .flags = presence.vouched ? YODEL_EVENT_VOUCHED : 0,
			    .room = subscription->room,
			    .name = name,
		    });
	return true;
}

/* One that has yet to be joined is a later membership, which will get its own answer. */
static bool take_evicted(struct client *client, struct bytes body)
{
	struct cause cause = cause_of(YODEL_REASON_DENIED, "the new token does not grant it");
	struct subscription *subscription;
	struct wire_target target;

	if (!wire_parse_request(body, &target))
		return false;
	subscription = subscription_find(client, target.room, target.flags & WIRE_FLAG_PATTERN);
	if (is_live(subscription))
		subscription_refused(client, subscription, &cause);
	return true;
}

static bool take_from(struct client *client, struct origin *origin, struct bytes body)
{
	struct wire_from from;

	if (!wire_parse_from(body, &from) || !from.room.len || from.room.len > YODEL_ROOM_MAX)
		return false;
	origin->subscription = subscription_find(
		client, from.pattern.len ? from.pattern : from.room, from.pattern.len);
	origin->next = from.position;
	origin->vouched = from.vouched;
	origin->is_answer = from.is_answer;
	origin->room_len = copy_text(origin->room, sizeof(origin->room), from.room);
	copy_text(origin->sender, sizeof(origin->sender), from.sender);
	return true;
}

/* Loose packets and reliable ones can overtake and repeat each other. */
static bool is_news(const struct subscription *subscription, struct position position)
{
	return position.epoch == subscription->terms.position.epoch &&
	       position.sequence > subscription->terms.position.sequence;
}

/* Moves a subscription on to a message. Returns false if the caller is not to have it. */
static bool admit(const struct origin *origin, struct position position, struct yodel_event *event)
{
	struct subscription *subscription = origin->subscription;

	/* A loose packet can outlast the membership that it was for. */
	if (!is_live(subscription) || (origin->is_loose && !subscription->is_latest))
		return false;
	if (subscription->terms.target.flags & WIRE_FLAG_PATTERN) {
		event->pattern = subscription->room;
		return true;
	}
	if (is_news(subscription, position))
		subscription->terms.position = position;
	else if (origin->is_loose || !subscription->awaits_old_value)
		return false;
	subscription->awaits_old_value = false;
	event->flags |= subscription->is_latest ? YODEL_EVENT_LATEST : 0;
	return true;
}

/* `message` has no data if it was too large to send. */
static bool take_message(struct client *client, struct origin *origin, enum yodel_event_type type,
			 struct bytes message)
{
	struct request *get_last = awaited(client, WIRE_GET_LAST);
	struct position position = origin->next;
	struct yodel_event event = {
		.type = origin->is_answer ? YODEL_LAST_VALUE : type,
		.flags = origin->vouched ? YODEL_EVENT_VOUCHED : 0,
		.room = origin->room,
		.room_len = origin->room_len,
		.name = origin->sender,
		.data = message.data,
		.len = message.len,
		.position = position_to_public(position),
	};

	if (!origin->room_len || (origin->is_answer && !get_last))
		return false;
	origin->next.sequence++;
	if (origin->is_answer)
		event.tag = get_last->tag;
	if (origin->is_answer || admit(origin, position, &event))
		client_emit(client, &event);
	return true;
}

static bool take_traffic(struct client *client, struct origin *origin,
			 const struct wire_frame *frame)
{
	uint32_t size;

	switch (frame->type) {
	case WIRE_FROM:
		return take_from(client, origin, frame->body);
	case WIRE_MESSAGE:
		return take_message(client, origin, YODEL_MESSAGE, frame->body);
	case WIRE_TOO_LARGE:
		return wire_parse_number(frame->body, &size) &&
		       take_message(client, origin, YODEL_TOO_LARGE, bytes_of(NULL, size));
	default: /* from a later server */
		return true;
	}
}

static bool take_frame(struct client *client, const struct wire_frame *frame)
{
	switch (frame->type) {
	case WIRE_PUBLISHED:
		return take_published(client, frame->body);
	case WIRE_REFUSED:
		return take_refused(client, frame->body);
	case WIRE_JOINED:
		return take_joined(client, frame->body);
	case WIRE_LEFT:
		return take_left(client);
	case WIRE_DONE:
		return take_done(client, frame->body);
	case WIRE_MEMBER:
		return take_member(client, frame->body);
	case WIRE_EVICTED:
		return take_evicted(client, frame->body);
	case WIRE_PRESENCE:
		return take_presence(client, frame->body);
	default:
		return take_traffic(client, &client->origin, frame);
	}
}

static void blame_server(struct client *client, const struct wire_frame *frame)
{
	client->fault =
		cause_of(YODEL_REASON_BAD_SERVER,
			 "the server sent a frame (type %#x) that is malformed or out of place",
			 frame->type);
}

size_t frames_take(struct client *client, struct bytes frames)
{
	struct cursor in = cursor_over(frames);
	struct wire_frame frame;

	while (!client->is_paused && !client->fault.reason && wire_take_frame(&in, &frame)) {
		if (!take_frame(client, &frame))
			blame_server(client, &frame);
	}
	return frames.len - in.rest.len;
}

void frames_take_loose(struct client *client, struct bytes frames)
{
	struct cursor in = cursor_over(frames);
	struct origin origin = { .is_loose = true };
	struct wire_frame frame;

	while (!client->fault.reason && wire_take_frame(&in, &frame)) {
		if (!take_traffic(client, &origin, &frame))
			blame_server(client, &frame);
	}
}
