#include "proto/datagram/wire.h"

#include "base/macros.h"
#include "proto/datagram/wire_session.h"

enum {
	BY_CLIENT = 1,
	BY_SERVER = 2,
	BY_BOTH = BY_CLIENT | BY_SERVER,
};

/* The fields between a packet's header and its body, in their order on the wire. */
enum {
	HAS_SEQUENCE = 1,
	HAS_ACK = 2,
	HAS_LENGTHS = 4,
};

static const struct layout {
	uint8_t senders, fields;
	uint16_t body_min;
	bool has_frames;
} layouts[] = {
	[WIRE_VERSION] = { BY_SERVER, 0, 0, false },
	[WIRE_HELLO] = { BY_CLIENT, 0, WIRE_HELLO_BYTES - WIRE_HEADER_BYTES, false },
	[WIRE_COOKIE] = { BY_SERVER, 0, WIRE_ID_BYTES, false },
	[WIRE_CONNECT] = { BY_CLIENT, 0, WIRE_CONNECT_BYTES - WIRE_HEADER_BYTES, false },
	[WIRE_WELCOME] = { BY_SERVER, 0, 0, false },
	[WIRE_DATA] = { BY_BOTH, HAS_SEQUENCE | HAS_ACK, WIRE_FRAME_HEAD_BYTES, true },
	[WIRE_ACK] = { BY_BOTH, HAS_ACK, WIRE_BITMAP_MIN, false },
	[WIRE_PING] = { BY_BOTH, HAS_ACK, WIRE_BITMAP_MIN, false },
	[WIRE_LOOSE] = { BY_BOTH, HAS_SEQUENCE, WIRE_FRAME_HEAD_BYTES, true },
	[WIRE_PARITY] = { BY_BOTH, HAS_SEQUENCE | HAS_LENGTHS, WIRE_FRAME_HEAD_BYTES, false },
	[WIRE_CHALLENGE] = { BY_SERVER, 0, WIRE_TOKEN_BYTES, false },
	[WIRE_PROOF] = { BY_CLIENT, 0, WIRE_TOKEN_BYTES, false },
	[WIRE_CLOSE] = { BY_BOTH, 0, 5, false },
	[WIRE_RESET] = { BY_SERVER, 0, 0, false },
};

static enum wire_fault parse_header(struct cursor *in, struct wire_packet *packet)
{
	uint8_t magic = cursor_u8(in);
	uint8_t version = cursor_u8(in);
	uint8_t type = cursor_u8(in);

	*packet = (struct wire_packet){ .type = type & ~WIRE_FROM_SERVER,
					.from_server = type & WIRE_FROM_SERVER };
	packet->group = cursor_u8(in);
	packet->id = wire_take_id(in);
	if (magic != WIRE_MAGIC)
		return WIRE_FOREIGN;
	if (in->ran_short)
		return WIRE_TRUNCATED;
	return version == WIRE_PROTOCOL_VERSION ? WIRE_OK : WIRE_OTHER_VERSION;
}

static enum wire_fault parse_fields(struct cursor *in, const struct layout *layout,
				    struct wire_packet *packet)
{
	if (layout->fields & HAS_SEQUENCE)
		packet->sequence = cursor_be32(in);
	if (layout->fields & HAS_ACK)
		packet->ack = cursor_be32(in);
	if (layout->fields & HAS_LENGTHS)
		packet->lengths = cursor_be16(in);
	packet->body = cursor_take_rest(in);
	if (in->ran_short || packet->body.len < layout->body_min)
		return WIRE_TRUNCATED;
	if (layout->has_frames && !wire_frames_are_whole(packet->body))
		return WIRE_TRUNCATED;
	return WIRE_OK;
}

enum wire_fault wire_parse(struct bytes datagram, struct wire_packet *packet)
{
	struct cursor in = cursor_over(datagram);
	enum wire_fault fault = parse_header(&in, packet);

	if (fault)
		return fault;
	if (packet->type >= ARRAY_SIZE(layouts) ||
	    !(layouts[packet->type].senders & (packet->from_server ? BY_SERVER : BY_CLIENT)))
		return WIRE_BAD_TYPE;
	return parse_fields(&in, &layouts[packet->type], packet);
}

void wire_put_head(struct writer *out, const struct wire_packet *packet)
{
	uint8_t fields = layouts[packet->type].fields;

	writer_u8(out, WIRE_MAGIC);
	writer_u8(out, WIRE_PROTOCOL_VERSION);
	writer_u8(out, (uint8_t)(packet->type | (packet->from_server ? WIRE_FROM_SERVER : 0)));
	writer_u8(out, packet->group);
	writer_put(out, wire_id_bytes(&packet->id));
	if (fields & HAS_SEQUENCE)
		writer_be32(out, packet->sequence);
	if (fields & HAS_ACK)
		writer_be32(out, packet->ack);
	if (fields & HAS_LENGTHS)
		writer_be16(out, packet->lengths);
}

void wire_put_packet(struct writer *out, const struct wire_packet *packet)
{
	wire_put_head(out, packet);
	writer_put(out, packet->body);
}

bool wire_take_frame(struct cursor *frames, struct wire_frame *frame)
{
	if (!frames->rest.len)
		return false;
	frame->type = cursor_u8(frames);
	frame->body = wire_take_string(frames);
	return !frames->ran_short;
}

bool wire_frames_are_whole(struct bytes frames)
{
	struct cursor in = cursor_over(frames);
	struct wire_frame frame;

	while (wire_take_frame(&in, &frame))
		continue;
	return !in.ran_short;
}

void wire_put_frame(struct writer *out, uint8_t type, struct bytes body)
{
	writer_u8(out, type);
	wire_put_string(out, body);
}

size_t wire_begin_frame(struct writer *out, uint8_t type)
{
	writer_u8(out, type);
	writer_be16(out, 0);
	return out->len;
}

void wire_end_frame(struct writer *out, size_t body_start)
{
	struct writer length = *out;

	length.len = body_start - sizeof(uint16_t);
	writer_be16(&length, (uint16_t)(out->len - body_start));
}

struct bytes wire_take_string(struct cursor *cursor)
{
	return cursor_take(cursor, cursor_be16(cursor));
}

void wire_put_string(struct writer *out, struct bytes string)
{
	writer_be16(out, (uint16_t)string.len);
	writer_put(out, string);
}

struct wire_id wire_take_id(struct cursor *cursor)
{
	struct wire_id id = { 0 };

	bytes_copy(id.bytes, cursor_take(cursor, sizeof(id.bytes)));
	return id;
}
