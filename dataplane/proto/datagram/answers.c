#include "proto/datagram/answers.h"

/* A frame never spans packets, so all but MESSAGE must fit the smallest. FROM is the longest. */
#define FRAME_MAX (WIRE_DATAGRAM_MIN - WIRE_DATA_HEAD_BYTES)
_Static_assert(WIRE_FRAME_HEAD_BYTES + 1 + 3 * sizeof(uint16_t) + ROOM_NAME_MAX + MEMBER_NAME_MAX +
			       ROOM_NAME_MAX + sizeof(struct position) <=
		       FRAME_MAX,
	       "FROM fits the smallest datagram");

/* The core's numbers may change, and the wire's may not. With no default, the compiler reports a
 * refusal that is missing here. */
/* NOLINTNEXTLINE(readability-function-size): only one switch can be checked so */
static enum wire_refusal code_of(enum refusal refusal)
{
	switch (refusal) {
	case REFUSAL_DENIED:
	case REFUSAL_MAY_NOT_JOIN:
	case REFUSAL_MAY_NOT_PUBLISH:
	case REFUSAL_NAME_FIXED:
		return WIRE_REFUSED_DENIED;
	case REFUSAL_BAD_ROOM:
		return WIRE_REFUSED_BAD_ROOM;
	case REFUSAL_BAD_NAME:
		return WIRE_REFUSED_BAD_NAME;
	case REFUSAL_ALREADY_MEMBER:
		return WIRE_REFUSED_ALREADY_MEMBER;
	case REFUSAL_NOT_MEMBER:
		return WIRE_REFUSED_NOT_MEMBER;
	case REFUSAL_TOO_LARGE:
	case REFUSAL_CLUSTER_TOO_LARGE:
	case REFUSAL_CLUSTER_TOO_MANY:
		return WIRE_REFUSED_TOO_LARGE;
	case REFUSAL_TOO_MANY_ROOMS:
		return WIRE_REFUSED_TOO_MANY_ROOMS;
	case REFUSAL_TOO_MANY_PATTERNS:
		return WIRE_REFUSED_TOO_MANY_PATTERNS;
	case REFUSAL_TOO_MANY_JOINS:
		return WIRE_REFUSED_TOO_MANY_JOINS;
	case REFUSAL_WORKER_FULL:
		return WIRE_REFUSED_WORKER_FULL;
	case REFUSAL_LAST_VALUES_FULL:
		return WIRE_REFUSED_LAST_VALUES_FULL;
	case REFUSAL_TOKEN_EXPIRED:
		return WIRE_REFUSED_EXPIRED;
	case REFUSAL_BANNED:
		return WIRE_REFUSED_BANNED;
	case REFUSAL_BUSY:
		return WIRE_REFUSED_BUSY;
	case REFUSAL_CLUSTER_QUEUE:
	case REFUSAL_CLUSTER_DOWN:
		return WIRE_REFUSED_UNAVAILABLE;
	case REFUSAL_CLUSTER_FULL:
		return WIRE_REFUSED_STORAGE_FULL;
	case REFUSAL_CLUSTER_UNSURE:
		return WIRE_REFUSED_UNSURE;
	case REFUSAL_CLUSTER_VALUES_FULL:
		return WIRE_REFUSED_NOT_KEPT;
	case REFUSAL_NO_KEYS:
	case REFUSAL_TOKEN_MALFORMED:
	case REFUSAL_TOKEN_SIGNATURE:
	case REFUSAL_TOKEN_SUBJECT:
	case REFUSAL_TOKEN_CLAIMS:
	case REFUSAL_TOKEN_EARLY:
	case REFUSAL_TOKEN_OTHER_NAME:
		return WIRE_REFUSED_BAD_TOKEN;
	case REFUSAL_NO_MEMORY:
	/* The rest never answer a request of a datagram session. */
	case REFUSAL_NONE:
	case REFUSAL_NOT_YET:
	case REFUSAL_SERVER_FULL:
	case REFUSAL_SOURCE_FULL:
	case REFUSAL_SOURCE_DENIED:
	case REFUSAL_SOURCE_RATE:
	case REFUSAL_DRAINING:
	case REFUSAL_PUBLISH_RATE:
		break;
	}
	return WIRE_REFUSED_NO_MEMORY;
}

static enum wire_close_reason reason_of(enum close_reason reason)
{
	switch (reason) {
	case CLOSE_IDLE:
	case CLOSE_STALLED:
	case CLOSE_NO_TOKEN:
		return WIRE_CLOSE_IDLE;
	case CLOSE_SLOW:
		return WIRE_CLOSE_SLOW;
	case CLOSE_MEMORY:
		return WIRE_CLOSE_MEMORY;
	case CLOSE_PROTOCOL:
		return WIRE_CLOSE_PROTOCOL;
	case CLOSE_SHUTDOWN:
	case CLOSE_DRAINED:
	case CLOSE_UPGRADE:
		return WIRE_CLOSE_SHUTDOWN;
	case CLOSE_GAP:
		return WIRE_CLOSE_GAP;
	case CLOSE_TOKEN_EXPIRED:
	case CLOSE_KEY_WITHDRAWN:
		return WIRE_CLOSE_EXPIRED;
	case CLOSE_RIGHTS_LOST:
		return WIRE_CLOSE_DENIED;
	case CLOSE_BANNED:
		return WIRE_CLOSE_BANNED;
	case CLOSE_KICKED:
		return WIRE_CLOSE_KICKED;
	case CLOSE_REQUESTED:
		break;
	}
	return WIRE_CLOSE_REQUESTED;
}

struct wire_close answers_close(enum close_reason reason)
{
	return (struct wire_close){
		.reason = reason_of(reason),
		.try_again = reason != CLOSE_REQUESTED && reason != CLOSE_PROTOCOL &&
			     reason != CLOSE_RIGHTS_LOST && reason != CLOSE_BANNED &&
			     reason != CLOSE_KICKED,
		.text = bytes_of_text(close_reason_text(reason)),
	};
}

static void put_excerpt(const struct shard *shard, struct excerpt excerpt, bool is_answer,
			struct writer *out)
{
	size_t largest = wire_message_max(shard->settings->datagram_bytes);

	wire_put_from(out, &(struct wire_from){ .vouched = excerpt.batch->vouched,
						.is_answer = is_answer,
						.room = batch_room(excerpt.batch),
						.sender = batch_sender(excerpt.batch),
						.pattern = excerpt.pattern,
						.position = excerpt.position });
	while (excerpt.count) {
		struct bytes message = excerpt_take(&excerpt);

		if (message.len <= largest)
			wire_put_frame(out, WIRE_MESSAGE, message);
		else
			wire_put_number(out, WIRE_TOO_LARGE, (uint32_t)message.len);
	}
}

static void put_messages(const struct shard *shard, struct excerpt excerpt, struct writer *out)
{
	put_excerpt(shard, excerpt, false, out);
}

static void put_presence(const struct batch *notice, struct writer *out)
{
	wire_put_presence(out, &(struct wire_presence){ .joined = notice->kind == BATCH_JOINED,
							.vouched = notice->vouched,
							.room = batch_room(notice),
							.name = batch_sender(notice) });
}

static void published(struct session *session, const struct receipt *receipt)
{
	uint8_t frame[FRAME_MAX];
	struct writer out = writer_over(frame, sizeof(frame));

	if (receipt->tag == TAG_LOOSE)
		return;
	if (receipt->refusal)
		wire_put_refused(&out,
				 &(struct wire_refused){
					 .count = receipt->count,
					 .code = code_of(receipt->refusal),
					 .text = bytes_of_text(refusal_text(receipt->refusal)),
				 });
	else
		wire_put_published(&out,
				   &(struct wire_published){ receipt->count, receipt->first });
	session_write(session, writer_bytes(&out));
}

static void joined(struct session *session, const struct admission *admission)
{
	bool is_latest = admission->delivery == DELIVERY_LATEST;
	struct wire_joined answer = {
		.is_pattern = admission->is_pattern,
		.gap = admission->gap,
		.room = admission->room,
		.delivery = is_latest ? WIRE_DELIVERY_LATEST : WIRE_DELIVERY_ALL,
		.members = admission->members,
		.position = admission->position,
	};
	uint8_t frame[FRAME_MAX];
	struct writer out = writer_over(frame, sizeof(frame));

	wire_put_joined(&out, &answer);
	session_write(session, writer_bytes(&out));
}

static void evicted(struct session *session, struct bytes room, enum space space)
{
	struct wire_target target = { space == SPACE_PATTERNS ? WIRE_FLAG_PATTERN : 0, room };
	uint8_t frame[FRAME_MAX];
	struct writer out = writer_over(frame, sizeof(frame));

	wire_put_request(&out, WIRE_EVICTED, &target);
	session_write(session, writer_bytes(&out));
}

/* The CLOSE goes at the end of the turn, in a packet of its own that no backlog delays. */
static void farewell(struct session *session, enum close_reason reason)
{
	peer_of(session)->close_reason = (uint8_t)reason;
}

static const struct format format = { .messages = put_messages, .presence = put_presence };

const struct codec answers_codec = {
	.format = &format,
	.published = published,
	.joined = joined,
	.evicted = evicted,
	.farewell = farewell,
};

void answers_refuse(struct peer *peer, enum wire_refusal code, const char *text)
{
	uint8_t frame[FRAME_MAX];
	struct writer out = writer_over(frame, sizeof(frame));

	wire_put_refused(&out, &(struct wire_refused){ 1, code, bytes_of_text(text) });
	session_write(&peer->session, writer_bytes(&out));
}

void answers_pass_on(struct peer *peer, enum refusal refusal)
{
	if (refusal != REFUSAL_NOT_YET)
		answers_refuse(peer, code_of(refusal), refusal_text(refusal));
}

void answers_left(struct peer *peer)
{
	uint8_t frame[WIRE_FRAME_HEAD_BYTES];
	struct writer out = writer_over(frame, sizeof(frame));

	wire_put_frame(&out, WIRE_LEFT, bytes_of(NULL, 0));
	session_write(&peer->session, writer_bytes(&out));
}

void answers_done(struct peer *peer, uint32_t number)
{
	uint8_t frame[WIRE_FRAME_HEAD_BYTES + sizeof(number)];
	struct writer out = writer_over(frame, sizeof(frame));

	wire_put_number(&out, WIRE_DONE, number);
	session_write(&peer->session, writer_bytes(&out));
}

void answers_last_value(struct peer *peer, const struct batch *value)
{
	struct datagram_server *server = peer->server;
	struct writer out = writer_over(server->long_answer, sizeof(server->long_answer));

	put_excerpt(server->shard, batch_after(value, 0), true, &out);
	session_write(&peer->session, writer_bytes(&out));
}
