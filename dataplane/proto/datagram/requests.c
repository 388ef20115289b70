#include "proto/datagram/requests.h"

#include <stdio.h>

#include "core/access.h"
#include "core/member.h"
#include "core/publish.h"
#include "core/query.h"
#include "proto/datagram/answers.h"

/* A copy of the last TO, which holds for the packets after it too. */
struct destination {
	struct publication publication;
	uint8_t room[];
};

/* For the refusals that the core has no part in. */
static void refuse_request(struct peer *peer, enum wire_refusal code)
{
	shard_count(peer->session.shard, refused_bad_request, 1);
	answers_refuse(peer, code,
		       code == WIRE_REFUSED_UNSUPPORTED
			       ? "this server does not know that request, flag or option"
			       : "the request is cut short, or no whole TO came before it");
}

/* Returns why it is to be refused, or 0. */
static enum wire_refusal read_to(struct bytes body, struct publication *publication)
{
	struct wire_to to;

	if (!wire_parse_to(body, &to))
		return WIRE_REFUSED_MALFORMED;
	if (to.target.flags & ~WIRE_FLAG_LAST_VALUE)
		return WIRE_REFUSED_UNSUPPORTED;
	/* One byte too many is enough for the core to refuse the name. */
	publication->room =
		bytes_of(to.target.room.data, MIN(to.target.room.len, ROOM_NAME_MAX + 1));
	publication->is_last_value = to.target.flags & WIRE_FLAG_LAST_VALUE;
	publication->lifetime_ns = MIN(to.lifetime_ms, LIFETIME_LONGEST_MS) * NS_PER_MS;
	return 0;
}

void requests_release(struct peer *peer)
{
	session_free(&peer->session, peer->destination);
	peer->destination = NULL;
}

static void take_to(struct peer *peer, struct bytes body)
{
	struct publication publication = { .tag = TAG_ANSWERED };
	struct destination *destination;

	requests_release(peer);
	peer->destination_refusal = read_to(body, &publication);
	if (peer->destination_refusal)
		return;
	destination = session_alloc(&peer->session, sizeof(*destination) + publication.room.len);
	if (!destination) {
		session_close(&peer->session, CLOSE_MEMORY);
		return;
	}
	bytes_copy(destination->room, publication.room);
	publication.room.data = destination->room;
	destination->publication = publication;
	peer->destination = destination;
}

static void refuse_size(struct peer *peer, size_t size)
{
	struct shard *shard = peer->session.shard;
	size_t limit = peer_message_max(peer);
	char text[160];

	refuse(shard, REFUSAL_TOO_LARGE);
	snprintf(text, sizeof(text), "the message has %zu bytes, and the limit is %zu (%s)", size,
		 limit,
		 limit == shard->settings->message_bytes
			 ? "limits.message"
			 : "what fits one datagram; see datagram.size");
	answers_refuse(peer, WIRE_REFUSED_TOO_LARGE, text);
}

static void take_publish(struct peer *peer, struct bytes message)
{
	if (!peer->destination) {
		refuse_request(peer, peer->destination_refusal);
	} else if (message.len > peer_message_max(peer)) {
		refuse_size(peer, message.len);
	} else {
		struct publication publication = peer->destination->publication;

		publication.message = message;
		publish(&peer->session, &publication);
	}
}

/* Returns why it is to be refused, or 0. */
static enum wire_refusal read_join(struct bytes body, struct join_request *request)
{
	static const enum delivery deliveries[] = { [WIRE_DELIVERY_AS_ROOM] = DELIVERY_AS_ROOM,
						    [WIRE_DELIVERY_ALL] = DELIVERY_ALL,
						    [WIRE_DELIVERY_LATEST] = DELIVERY_LATEST };
	static const enum presence notices[] = { [WIRE_NOTICES_NONE] = PRESENCE_NONE,
						 [WIRE_NOTICES_SMALL_ROOM] = PRESENCE_SMALL_ROOM,
						 [WIRE_NOTICES_ALWAYS] = PRESENCE_ALWAYS };
	static const enum join_after afters[] = { [WIRE_AFTER_NOW] = AFTER_NOW,
						  [WIRE_AFTER_POSITION] = AFTER_POSITION,
						  [WIRE_AFTER_LAST_VALUE] = AFTER_LAST_VALUE };
	struct wire_join join;

	if (!wire_parse_join(body, &join))
		return WIRE_REFUSED_MALFORMED;
	if (join.target.flags & ~(WIRE_FLAG_PATTERN | WIRE_FLAG_SKIP_OWN) ||
	    join.delivery >= ARRAY_SIZE(deliveries) || join.notices >= ARRAY_SIZE(notices) ||
	    join.after >= ARRAY_SIZE(afters))
		return WIRE_REFUSED_UNSUPPORTED;
	*request = (struct join_request){ .room = join.target.room,
					  .is_pattern = join.target.flags & WIRE_FLAG_PATTERN,
					  .skips_own = join.target.flags & WIRE_FLAG_SKIP_OWN,
					  .delivery = deliveries[join.delivery],
					  .presence = notices[join.notices],
					  .after = afters[join.after],
					  .position = join.position };
	return 0;
}

/* Granting these with no replay would lose messages silently. */
static bool asks_too_much_of_a_pattern(const struct join_request *request)
{
	return request->is_pattern && (request->after != AFTER_NOW || request->presence ||
				       request->delivery == DELIVERY_LATEST);
}

static void take_join(struct peer *peer, struct bytes body)
{
	struct join_request request;
	enum wire_refusal code = read_join(body, &request);
	enum refusal refusal;

	if (code) {
		refuse_request(peer, code);
	} else if (asks_too_much_of_a_pattern(&request)) {
		shard_count(peer->session.shard, refused_bad_request, 1);
		answers_refuse(peer, WIRE_REFUSED_UNSUPPORTED,
			       "a pattern has all live messages, and no replay or presence");
	} else if ((refusal = member_join(&peer->session, &request))) {
		answers_pass_on(peer, refusal);
	}
}

static enum refusal leave(struct peer *peer, const struct wire_target *target)
{
	enum refusal refusal =
		member_leave(&peer->session, target->room,
			     target->flags & WIRE_FLAG_PATTERN ? SPACE_PATTERNS : SPACE_ROOMS);

	if (!refusal)
		answers_left(peer);
	return refusal;
}

static void put_member(void *out, struct bytes name, uint64_t session_id UNUSED, bool is_vouched)
{
	wire_put_member(out, &(struct wire_member){ name, is_vouched });
}

static enum refusal who(struct peer *peer, const struct wire_target *target)
{
	struct writer out =
		writer_over(peer->server->long_answer, sizeof(peer->server->long_answer));
	uint32_t total;
	enum refusal refusal =
		query_roster(&peer->session, target->room, WIRE_WHO_MAX, put_member, &out, &total);

	if (refusal)
		return refusal;
	session_write(&peer->session, writer_bytes(&out));
	answers_done(peer, total);
	return REFUSAL_NONE;
}

static enum refusal get_last(struct peer *peer, const struct wire_target *target)
{
	struct batch *value;
	enum refusal refusal = query_last_value(&peer->session, target->room, &value);

	if (refusal)
		return refusal;
	if (value)
		answers_last_value(peer, value);
	answers_done(peer, value != NULL);
	if (value)
		batch_release(value, &peer->session.shard->heap);
	return REFUSAL_NONE;
}

static enum refusal clear_last(struct peer *peer, const struct wire_target *target)
{
	bool had_one;
	enum refusal refusal = query_clear_last_value(&peer->session, target->room, &had_one);

	if (!refusal)
		answers_done(peer, had_one);
	return refusal;
}

/* The requests that name a room and no more. Each answers for itself unless it is refused. */
static const struct plain_request {
	enum refusal (*run)(struct peer *peer, const struct wire_target *target);
	uint8_t flags;
} plain_requests[] = {
	[WIRE_LEAVE] = { leave, WIRE_FLAG_PATTERN },
	[WIRE_WHO] = { who, 0 },
	[WIRE_GET_LAST] = { get_last, 0 },
	[WIRE_CLEAR_LAST] = { clear_last, 0 },
};

static void take_plain(struct peer *peer, const struct plain_request *request, struct bytes body)
{
	struct wire_target target;
	enum refusal refusal;

	if (!wire_parse_request(body, &target))
		refuse_request(peer, WIRE_REFUSED_MALFORMED);
	else if (target.flags & ~request->flags)
		refuse_request(peer, WIRE_REFUSED_UNSUPPORTED);
	else if ((refusal = request->run(peer, &target)))
		answers_pass_on(peer, refusal);
}

static void take_auth(struct peer *peer, struct bytes token)
{
	enum refusal refusal = access_authenticate(&peer->session, token);

	if (refusal)
		answers_pass_on(peer, refusal);
	else
		answers_done(peer, access_seconds_left(&peer->session));
}

static void take_request(struct peer *peer, const struct wire_frame *frame)
{
	if (frame->type == WIRE_PUBLISH)
		take_publish(peer, frame->body);
	else if (frame->type == WIRE_TO)
		take_to(peer, frame->body);
	else if (frame->type == WIRE_JOIN)
		take_join(peer, frame->body);
	else if (frame->type == WIRE_AUTH)
		take_auth(peer, frame->body);
	else if (frame->type < ARRAY_SIZE(plain_requests) && plain_requests[frame->type].run)
		take_plain(peer, &plain_requests[frame->type], frame->body);
	else
		refuse_request(peer, WIRE_REFUSED_UNSUPPORTED);
}

/* A join or a leave posts a presence notice, and a WHO or an AUTH can be costly. */
static bool uses_credit(const struct wire_frame *frame)
{
	return frame->type == WIRE_PUBLISH || frame->type == WIRE_JOIN ||
	       frame->type == WIRE_LEAVE || frame->type == WIRE_WHO || frame->type == WIRE_AUTH;
}

static bool catches_up(const struct peer *peer, const struct wire_frame *frame)
{
	struct wire_join join;

	if (frame->type == WIRE_JOIN)
		return wire_parse_join(frame->body, &join) && join.target.flags & WIRE_FLAG_PATTERN;
	return peer->session.member_count &&
	       (frame->type == WIRE_LEAVE || frame->type == WIRE_AUTH);
}

/* Whether it has no answer but a receipt, so that it need not wait for earlier ones. */
static bool is_sound_publish(const struct peer *peer, const struct wire_frame *frame)
{
	if (frame->type == WIRE_PUBLISH)
		return peer->destination && frame->body.len <= peer_message_max(peer);
	return frame->type == WIRE_TO;
}

/* On false, the session is paused. */
static bool may_take(struct peer *peer, const struct wire_frame *frame)
{
	struct session *session = &peer->session;

	if (uses_credit(frame) && !publish_has_credit(session))
		return false;
	if (shard_has_uplink(session->shard) && !is_sound_publish(peer, frame) &&
	    !dossier_await_receipts(session))
		return false;
	return !catches_up(peer, frame) || shard_can_catch_up(session);
}

size_t requests_take(struct peer *peer, struct bytes frames)
{
	struct cursor in = cursor_over(frames);
	struct wire_frame frame;
	size_t consumed = 0;

	while (peer->session.state == SESSION_OPEN && wire_take_frame(&in, &frame)) {
		if (!may_take(peer, &frame))
			return consumed;
		take_request(peer, &frame);
		if (dossier_defers_request(&peer->session))
			return consumed;
		consumed = frames.len - in.rest.len;
	}
	return frames.len;
}

static void publish_loosely(struct peer *peer, const struct publication *publication)
{
	if (publication->message.len > peer_message_max(peer))
		refuse(peer->session.shard, REFUSAL_TOO_LARGE);
	else if (publish_is_over_rate(&peer->session))
		shard_count(peer->session.shard, drop_publish_rate, 1);
	else if (!publish_has_credit(&peer->session))
		shard_count(peer->session.shard, drop_datagram_no_credit, 1);
	else
		publish(&peer->session, publication);
}

void requests_take_loose(struct peer *peer, struct bytes frames)
{
	struct publication publication = { .tag = TAG_LOOSE };
	struct cursor in = cursor_over(frames);
	struct wire_frame frame;
	bool has_room = false;

	while (peer->session.state == SESSION_OPEN && wire_take_frame(&in, &frame)) {
		if (frame.type == WIRE_PUBLISH && has_room) {
			publication.message = frame.body;
			publish_loosely(peer, &publication);
		} else if (frame.type == WIRE_TO && !read_to(frame.body, &publication)) {
			has_room = true;
		} else {
			shard_count(peer->session.shard, drop_datagram_malformed, 1);
			return;
		}
	}
}
