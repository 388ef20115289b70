#include "proto/datagram/wire_frames.h"

#define JOINED_PATTERN 0x01
#define JOINED_GAP 0x02
#define FROM_VOUCHED 0x01
#define FROM_ANSWER 0x02
#define PRESENCE_VOUCHED 0x01
#define PRESENCE_JOINED 0x02
#define MEMBER_VOUCHED 0x01

static void put_position(struct writer *out, struct position position)
{
	writer_be64(out, position.epoch);
	writer_be64(out, position.sequence);
}

static struct position take_position(struct cursor *in)
{
	uint64_t epoch = cursor_be64(in);

	return (struct position){ .epoch = epoch, .sequence = cursor_be64(in) };
}

/* Every frame that is about a room starts with its flags and the room. */
static size_t begin_about(struct writer *out, uint8_t type, unsigned flags, struct bytes room)
{
	size_t body = wire_begin_frame(out, type);

	writer_u8(out, (uint8_t)flags);
	wire_put_string(out, room);
	return body;
}

static uint8_t take_about(struct cursor *in, struct bytes *room)
{
	uint8_t flags = cursor_u8(in);

	*room = wire_take_string(in);
	return flags;
}

void wire_put_request(struct writer *out, enum wire_frame_type type,
		      const struct wire_target *target)
{
	wire_end_frame(out, begin_about(out, type, target->flags, target->room));
}

bool wire_parse_request(struct bytes body, struct wire_target *target)
{
	struct cursor in = cursor_over(body);

	target->flags = take_about(&in, &target->room);
	return !in.ran_short;
}

void wire_put_to(struct writer *out, const struct wire_to *to)
{
	size_t body = begin_about(out, WIRE_TO, to->target.flags, to->target.room);

	if (to->target.flags & WIRE_FLAG_LAST_VALUE)
		writer_be64(out, to->lifetime_ms);
	wire_end_frame(out, body);
}

bool wire_parse_to(struct bytes body, struct wire_to *to)
{
	struct cursor in = cursor_over(body);

	to->target.flags = take_about(&in, &to->target.room);
	to->lifetime_ms = to->target.flags & WIRE_FLAG_LAST_VALUE ? cursor_be64(&in) : 0;
	return !in.ran_short;
}

void wire_put_join(struct writer *out, const struct wire_join *join)
{
	size_t body = begin_about(out, WIRE_JOIN, join->target.flags, join->target.room);

	writer_u8(out, join->delivery);
	writer_u8(out, join->notices);
	writer_u8(out, join->after);
	put_position(out, join->position);
	wire_end_frame(out, body);
}

bool wire_parse_join(struct bytes body, struct wire_join *join)
{
	struct cursor in = cursor_over(body);

	join->target.flags = take_about(&in, &join->target.room);
	join->delivery = cursor_u8(&in);
	join->notices = cursor_u8(&in);
	join->after = cursor_u8(&in);
	join->position = take_position(&in);
	return !in.ran_short;
}

void wire_put_refused(struct writer *out, const struct wire_refused *refused)
{
	size_t body = wire_begin_frame(out, WIRE_REFUSED);

	writer_be32(out, refused->count);
	writer_be16(out, refused->code);
	wire_put_string(out, refused->text);
	wire_end_frame(out, body);
}

bool wire_parse_refused(struct bytes body, struct wire_refused *refused)
{
	struct cursor in = cursor_over(body);

	refused->count = cursor_be32(&in);
	refused->code = cursor_be16(&in);
	refused->text = wire_take_string(&in);
	return !in.ran_short;
}

void wire_put_published(struct writer *out, const struct wire_published *published)
{
	size_t body = wire_begin_frame(out, WIRE_PUBLISHED);

	writer_be32(out, published->count);
	put_position(out, published->first);
	wire_end_frame(out, body);
}

bool wire_parse_published(struct bytes body, struct wire_published *published)
{
	struct cursor in = cursor_over(body);

	published->count = cursor_be32(&in);
	published->first = take_position(&in);
	return !in.ran_short;
}

void wire_put_joined(struct writer *out, const struct wire_joined *joined)
{
	unsigned flags = (joined->is_pattern ? JOINED_PATTERN : 0) | (joined->gap ? JOINED_GAP : 0);
	size_t body = begin_about(out, WIRE_JOINED, flags, joined->room);

	writer_u8(out, joined->delivery);
	writer_be32(out, joined->members);
	put_position(out, joined->position);
	wire_end_frame(out, body);
}

bool wire_parse_joined(struct bytes body, struct wire_joined *joined)
{
	struct cursor in = cursor_over(body);
	uint8_t flags = take_about(&in, &joined->room);

	joined->is_pattern = flags & JOINED_PATTERN;
	joined->gap = flags & JOINED_GAP;
	joined->delivery = cursor_u8(&in);
	joined->members = cursor_be32(&in);
	joined->position = take_position(&in);
	return !in.ran_short;
}

void wire_put_from(struct writer *out, const struct wire_from *from)
{
	unsigned flags = (from->vouched ? FROM_VOUCHED : 0) | (from->is_answer ? FROM_ANSWER : 0);
	size_t body = begin_about(out, WIRE_FROM, flags, from->room);

	wire_put_string(out, from->sender);
	wire_put_string(out, from->pattern);
	put_position(out, from->position);
	wire_end_frame(out, body);
}

bool wire_parse_from(struct bytes body, struct wire_from *from)
{
	struct cursor in = cursor_over(body);
	uint8_t flags = take_about(&in, &from->room);

	from->vouched = flags & FROM_VOUCHED;
	from->is_answer = flags & FROM_ANSWER;
	from->sender = wire_take_string(&in);
	from->pattern = wire_take_string(&in);
	from->position = take_position(&in);
	return !in.ran_short;
}

void wire_put_presence(struct writer *out, const struct wire_presence *presence)
{
	unsigned flags = (presence->vouched ? PRESENCE_VOUCHED : 0) |
			 (presence->joined ? PRESENCE_JOINED : 0);
	size_t body = begin_about(out, WIRE_PRESENCE, flags, presence->room);

	wire_put_string(out, presence->name);
	wire_end_frame(out, body);
}

bool wire_parse_presence(struct bytes body, struct wire_presence *presence)
{
	struct cursor in = cursor_over(body);
	uint8_t flags = take_about(&in, &presence->room);

	presence->vouched = flags & PRESENCE_VOUCHED;
	presence->joined = flags & PRESENCE_JOINED;
	presence->name = wire_take_string(&in);
	return !in.ran_short;
}

void wire_put_member(struct writer *out, const struct wire_member *member)
{
	size_t body = wire_begin_frame(out, WIRE_MEMBER);

	wire_put_string(out, member->name);
	writer_u8(out, member->vouched ? MEMBER_VOUCHED : 0);
	wire_end_frame(out, body);
}

bool wire_parse_member(struct bytes body, struct wire_member *member)
{
	struct cursor in = cursor_over(body);

	member->name = wire_take_string(&in);
	member->vouched = in.rest.len && cursor_u8(&in) & MEMBER_VOUCHED;
	return !in.ran_short;
}

void wire_put_number(struct writer *out, enum wire_frame_type type, uint32_t number)
{
	size_t body = wire_begin_frame(out, type);

	writer_be32(out, number);
	wire_end_frame(out, body);
}

bool wire_parse_number(struct bytes body, uint32_t *number)
{
	struct cursor in = cursor_over(body);

	*number = cursor_be32(&in);
	return !in.ran_short;
}
