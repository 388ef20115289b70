/* Echo and fan-out over WebSocket (RFC 6455), in text frames. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/cursor.h"
#include "tests/bench/stream.h"

/* The RFC's own example. A key is random only to defeat caches, and none is being measured. */
#define KEY "dGhlIHNhbXBsZSBub25jZQ=="
#define ACCEPT "s3pPLMBiTxaQ9kYGzzhZRbK+xOo="

#define FINAL 0x80
#define MASKED 0x80
#define SHORT_LEN_MAX 125
#define LEN_IN_16_BITS 126
#define LEN_IN_64_BITS 127

enum opcode {
	OPCODE_TEXT = 1,
	OPCODE_CLOSE = 8,
	OPCODE_PING = 9,
	OPCODE_PONG = 10,
};

static void write_path(struct writer *writer, const struct plan *plan)
{
	if (plan->path[0] || plan->workload == WORKLOAD_ECHO) {
		writer_text(writer, plan->path[0] ? plan->path : "/echo");
		return;
	}
	writer_text(writer, "/rooms/");
	for (const char *at = plan->room; *at; at++) {
		char encoded[sizeof("%00")];

		snprintf(encoded, sizeof(encoded), isalnum((uint8_t)*at) ? "%c" : "%%%02X",
			 (uint8_t)*at);
		writer_text(writer, encoded);
	}
}

static void request_upgrade(const struct connection *connection, struct writer *greeting)
{
	writer_text(greeting, "GET ");
	write_path(greeting, connection->plan);
	writer_text(greeting, " HTTP/1.1\r\nHost: ");
	writer_put(greeting, connection->plan->authority);
	writer_text(greeting, "\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
			      "Sec-WebSocket-Key: " KEY "\r\nSec-WebSocket-Version: 13\r\n\r\n");
}

static void write_header(struct writer *writer, enum opcode opcode, uint8_t mask_bit, size_t len)
{
	writer_u8(writer, FINAL | opcode);
	if (len <= SHORT_LEN_MAX) {
		writer_u8(writer, mask_bit | (uint8_t)len);
	} else if (len <= UINT16_MAX) {
		writer_u8(writer, mask_bit | LEN_IN_16_BITS);
		writer_be16(writer, (uint16_t)len);
	} else {
		writer_u8(writer, mask_bit | LEN_IN_64_BITS);
		writer_be64(writer, len);
	}
}

/* Each frame has a mask of its own, so the server has the work that a browser gives it. */
static void write_masked(struct writer *writer, enum opcode opcode, struct bytes payload)
{
	uint32_t number = (uint32_t)random();
	struct bytes mask = bytes_of(&number, sizeof(number));

	write_header(writer, opcode, MASKED, payload.len);
	writer_put(writer, mask);
	for (size_t i = 0; i < payload.len; i++)
		writer_u8(writer, payload.data[i] ^ mask.data[i % sizeof(number)]);
}

static void frame_text(const struct plan *plan UNUSED, struct writer *frame, struct bytes payload)
{
	write_masked(frame, OPCODE_TEXT, payload);
}

static void head_text(const struct plan *plan, struct writer *heading)
{
	write_header(heading, OPCODE_TEXT, 0, plan->size_bytes);
}

static size_t take_upgrade(struct connection *connection, struct bytes input)
{
	struct bytes response = up_to(input, "\r\n\r\n");

	if (starts_with(response, "HTTP/1.1 101") && up_to(response, ACCEPT).len)
		connection_ready(connection);
	else if (response.len)
		stream_reject(connection, response);
	return response.len;
}

static void answer_ping(struct connection *connection, struct bytes payload)
{
	uint8_t buffer[STREAM_FRAMING_MAX];
	struct writer pong = writer_over(buffer, sizeof(buffer));

	write_masked(&pong, OPCODE_PONG, payload);
	stream_send_aside(connection, writer_bytes(&pong));
}

static void report_close(struct connection *connection, struct bytes payload)
{
	struct cursor cursor = cursor_over(payload);
	unsigned code = cursor_be16(&cursor);

	connection_fail(connection, "closed by the server with code %u %.*s", code,
			(int)cursor.rest.len,
			cursor.rest.len ? (const char *)cursor.rest.data : "");
}

static size_t take_control_frame(struct connection *connection, struct bytes input)
{
	struct cursor cursor = cursor_over(input);
	uint8_t kind = cursor_u8(&cursor), len = cursor_u8(&cursor);
	struct bytes payload = cursor_take(&cursor, len);

	if (len > SHORT_LEN_MAX || kind < (FINAL | OPCODE_CLOSE) || kind > (FINAL | OPCODE_PONG))
		connection_fail(connection,
				"a frame that begins %02x %02x is not one whole text message of "
				"the size sent",
				kind, len);
	else if (cursor.ran_short)
		return 0;
	else if (kind == (FINAL | OPCODE_PING))
		answer_ping(connection, payload);
	else if (kind == (FINAL | OPCODE_CLOSE))
		report_close(connection, payload);
	return input.len - cursor.rest.len;
}

static size_t take_other(struct connection *connection, struct bytes input)
{
	return (connection->is_ready ? take_control_frame : take_upgrade)(connection, input);
}

static const struct dialect websocket = {
	.greet = request_upgrade,
	.frame_sent = frame_text,
	.head_received = head_text,
	.trailer = "",
	.take_other = take_other,
};

const struct protocol websocket_echo = {
	.workload = WORKLOAD_ECHO,
	.schemes = { "ws" },
	.takes_path = true,
	.dialect = &websocket,
	STREAM_PROTOCOL,
};

const struct protocol websocket_fanout = {
	.workload = WORKLOAD_FANOUT,
	.schemes = { "ws" },
	.takes_path = true,
	.dialect = &websocket,
	STREAM_PROTOCOL,
};
