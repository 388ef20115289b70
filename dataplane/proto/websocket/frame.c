#include "proto/websocket/frame.h"

#include "base/cursor.h"
#include "base/vector.h"

/* In a header's first byte. */
#define FINAL_BIT 0x80
#define RESERVED_BITS 0x70
#define OPCODE_BITS 0x0f

/* In its second. */
#define MASKED_BIT 0x80
#define LENGTH_BITS 0x7f
#define LENGTH_IN_16_BITS 126
#define LENGTH_IN_64_BITS 127

#define SHORTEST_HEADER 2

static const char *judge_start(uint8_t first, uint8_t second)
{
	enum ws_opcode opcode = first & OPCODE_BITS;

	if (first & RESERVED_BITS)
		return "a reserved bit is set, and no extension was agreed";
	if (opcode > (ws_is_control(opcode) ? WS_PONG : WS_BINARY))
		return "the opcode is unknown";
	if (!(second & MASKED_BIT))
		return "a client must mask its frames";
	if (ws_is_control(opcode) && !(first & FINAL_BIT))
		return "a control frame cannot be fragmented";
	if (ws_is_control(opcode) && (second & LENGTH_BITS) > WS_CONTROL_PAYLOAD_MAX)
		return "a control frame holds at most 125 bytes";
	return NULL;
}

static uint8_t short_length(uint64_t len)
{
	if (len < LENGTH_IN_16_BITS)
		return (uint8_t)len;
	return len <= UINT16_MAX ? LENGTH_IN_16_BITS : LENGTH_IN_64_BITS;
}

static uint64_t take_length(struct cursor *in, uint8_t form)
{
	if (form < LENGTH_IN_16_BITS)
		return form;
	return form == LENGTH_IN_16_BITS ? cursor_be16(in) : cursor_be64(in);
}

const char *ws_header_parse(struct bytes input, struct ws_header *header)
{
	struct cursor in = cursor_over(input);
	uint8_t first = cursor_u8(&in);
	uint8_t second = cursor_u8(&in);
	const char *fault = in.ran_short ? NULL : judge_start(first, second);
	uint64_t payload_len = take_length(&in, second & LENGTH_BITS);
	struct bytes key = cursor_take(&in, sizeof(header->mask.key));

	*header = (struct ws_header){ .payload_len = payload_len,
				      .opcode = first & OPCODE_BITS,
				      .is_final = first & FINAL_BIT };
	if (fault || in.ran_short)
		return fault;
	if (short_length(payload_len) != (second & LENGTH_BITS) || payload_len > INT64_MAX)
		return "a length must be in its shortest form, and below 2^63";
	bytes_copy(header->mask.key, key);
	header->len = input.len - in.rest.len;
	return NULL;
}

static byte_vector repeated(struct ws_mask mask)
{
	const struct ws_mask masks[] = { mask, mask, mask, mask };

	return vector_load(masks);
}

struct ws_mask ws_unmask(uint8_t *to, struct bytes masked, struct ws_mask mask)
{
	byte_vector keys = repeated(mask);
	struct ws_mask next;
	size_t at = 0;

	for (; at + VECTOR_BYTES <= masked.len; at += VECTOR_BYTES)
		vector_store(to + at, vector_load(masked.data + at) ^ keys);
	for (; at < masked.len; at++)
		to[at] = masked.data[at] ^ mask.key[at % sizeof(mask.key)];
	for (size_t i = 0; i < sizeof(next.key); i++)
		next.key[i] = mask.key[(at + i) % sizeof(mask.key)];
	return next;
}

static void put_header(struct writer *out, enum ws_opcode opcode, size_t payload_len)
{
	uint8_t form = short_length(payload_len);

	writer_u8(out, (uint8_t)(FINAL_BIT | opcode));
	writer_u8(out, form);
	if (form == LENGTH_IN_16_BITS)
		writer_be16(out, (uint16_t)payload_len);
	else if (form == LENGTH_IN_64_BITS)
		writer_be64(out, payload_len);
}

void ws_frame_put(struct writer *out, enum ws_opcode opcode, struct bytes payload)
{
	put_header(out, opcode, payload.len);
	writer_put(out, payload);
}

/* Leaves room for the shortest header only, so that a writer of the exact size never overflows. */
size_t ws_frame_begin(struct writer *out)
{
	out->len += SHORTEST_HEADER;
	return out->len - SHORTEST_HEADER;
}

void ws_frame_end(struct writer *out, enum ws_opcode opcode, size_t begun)
{
	size_t payload_len = out->len - begun - SHORTEST_HEADER;
	uint8_t buffer[WS_SERVER_HEADER_MAX];
	struct writer header = writer_over(buffer, sizeof(buffer));

	put_header(&header, opcode, payload_len);
	out->len = begun + header.len + payload_len;
	if (!writer_fits(out))
		return;
	memmove(out->data + begun + header.len, out->data + begun + SHORTEST_HEADER, payload_len);
	memcpy(out->data + begun, buffer, header.len);
}
