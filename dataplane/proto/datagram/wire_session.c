#include "proto/datagram/wire_session.h"

enum option {
	OPTION_END = 0, /* padding starts here */
	OPTION_NAME = 1,
	OPTION_DATAGRAM_BYTES = 2,
	OPTION_PARITY_GROUP = 3,
	OPTION_TOKEN = 4,
};

#define CLOSE_TRY_AGAIN 0x01

static void put_header(struct writer *out, enum wire_type type, bool from_server,
		       const struct wire_id *id)
{
	wire_put_head(out,
		      &(struct wire_packet){ .type = type, .from_server = from_server, .id = *id });
}

static void pad_to(struct writer *out, size_t len)
{
	while (out->len < len)
		writer_u8(out, 0);
}

void wire_put_hello(struct writer *out, const struct wire_id *nonce)
{
	put_header(out, WIRE_HELLO, false, nonce);
	pad_to(out, WIRE_HELLO_BYTES);
}

bool wire_parse_cookie(struct bytes body, struct wire_id *id)
{
	struct cursor in = cursor_over(body);

	*id = wire_take_id(&in);
	return !in.ran_short;
}

void wire_put_connect(struct writer *out, const struct wire_id *id,
		      const struct wire_connect *connect)
{
	uint16_t size = htobe16(connect->datagram_bytes);

	put_header(out, WIRE_CONNECT, false, id);
	writer_put(out, wire_id_bytes(&connect->nonce));
	if (connect->name.len)
		wire_put_frame(out, OPTION_NAME, connect->name);
	if (connect->datagram_bytes)
		wire_put_frame(out, OPTION_DATAGRAM_BYTES, bytes_of(&size, sizeof(size)));
	if (connect->parity_group)
		wire_put_frame(out, OPTION_PARITY_GROUP, bytes_of(&connect->parity_group, 1));
	if (connect->token.len)
		wire_put_frame(out, OPTION_TOKEN, connect->token);
	pad_to(out, WIRE_CONNECT_BYTES);
}

static bool parse_option(const struct wire_frame *option, struct wire_connect *connect)
{
	struct cursor value = cursor_over(option->body);

	if (option->type == OPTION_NAME)
		connect->name = option->body;
	else if (option->type == OPTION_DATAGRAM_BYTES)
		connect->datagram_bytes = cursor_be16(&value);
	else if (option->type == OPTION_PARITY_GROUP)
		connect->parity_group = cursor_u8(&value);
	else if (option->type == OPTION_TOKEN)
		connect->token = option->body;
	return !value.ran_short;
}

bool wire_parse_connect(struct bytes body, struct wire_connect *connect)
{
	struct cursor in = cursor_over(body);
	struct wire_frame option;

	*connect = (struct wire_connect){ .nonce = wire_take_id(&in) };
	while (in.rest.len && in.rest.data[0] != OPTION_END) {
		if (!wire_take_frame(&in, &option) || !parse_option(&option, connect))
			return false;
	}
	return !in.ran_short;
}

void wire_put_welcome(struct writer *out, const struct wire_id *id,
		      const struct wire_welcome *welcome)
{
	put_header(out, WIRE_WELCOME, true, id);
	writer_be16(out, welcome->datagram_bytes);
	writer_u8(out, welcome->parity_group);
	writer_be32(out, welcome->message_bytes);
	writer_be32(out, welcome->timeout_ms);
	wire_put_string(out, welcome->name);
}

bool wire_parse_welcome(struct bytes body, struct wire_welcome *welcome)
{
	struct cursor in = cursor_over(body);

	welcome->datagram_bytes = cursor_be16(&in);
	welcome->parity_group = cursor_u8(&in);
	welcome->message_bytes = cursor_be32(&in);
	welcome->timeout_ms = cursor_be32(&in);
	welcome->name = wire_take_string(&in);
	return !in.ran_short && welcome->datagram_bytes >= WIRE_DATAGRAM_MIN &&
	       welcome->datagram_bytes <= WIRE_DATAGRAM_MAX &&
	       welcome->parity_group <= WIRE_GROUP_MAX;
}

void wire_put_close(struct writer *out, const struct wire_id *id, bool from_server,
		    const struct wire_close *close)
{
	put_header(out, WIRE_CLOSE, from_server, id);
	writer_u8(out, close->try_again ? CLOSE_TRY_AGAIN : 0);
	writer_be16(out, close->reason);
	wire_put_string(out, close->text);
}

bool wire_parse_close(struct bytes body, struct wire_close *close)
{
	struct cursor in = cursor_over(body);

	close->try_again = cursor_u8(&in) & CLOSE_TRY_AGAIN;
	close->reason = cursor_be16(&in);
	close->text = wire_take_string(&in);
	return !in.ran_short;
}
