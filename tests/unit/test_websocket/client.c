#include "tests/unit/test_websocket/client.h"

#include <stdio.h>

#include "base/cursor.h"
#include "tests/unit/support/unit.h"

#define BUFFER_BYTES (8 * MIB)

void put_client_frame(struct writer *out, uint8_t first, struct bytes payload)
{
	const uint8_t mask[] = { 0x37, (uint8_t)payload.len, 0xa1, first };

	writer_u8(out, first);
	if (payload.len < 126) {
		writer_u8(out, (uint8_t)(0x80 | payload.len));
	} else if (payload.len < 65536) {
		writer_u8(out, 0xfe);
		writer_be16(out, (uint16_t)payload.len);
	} else {
		writer_u8(out, 0xff);
		writer_be64(out, payload.len);
	}
	writer_put(out, bytes_of(mask, sizeof(mask)));
	for (size_t i = 0; i < payload.len; i++)
		writer_u8(out, payload.data[i] ^ mask[i % sizeof(mask)]);
	assert_true(writer_fits(out));
}

void client_take_head(struct rig_stream *client)
{
	const char *end = strstr(client->received, "\r\n\r\n");

	assert_contains(client->received, "HTTP/1.1 101 ");
	client->taken_len = (size_t)(end - client->received) + strlen("\r\n\r\n");
}

struct rig_stream *client_open(struct rig *rig, unsigned worker, const char *target)
{
	struct rig_stream *client = rig_connect(rig, worker, RIG_HTTP_TCP, true);
	char request[2048];

	snprintf(request, sizeof(request),
		 "GET %s HTTP/1.1\r\nHost: localhost\r\n" UPGRADE VERSION_13 KEY "\r\n", target);
	rig_say(rig, client, request);
	client_take_head(client);
	return client;
}

static struct bytes take_payload(struct cursor *in)
{
	uint64_t len = cursor_u8(in);

	assert_true(len < 128);
	if (len == 126) {
		len = cursor_be16(in);
		assert_true(len >= 126);
	} else if (len == 127) {
		len = cursor_be64(in);
		assert_true(len >= 65536);
	}
	return cursor_take(in, len);
}

static void describe_close(struct writer *out, struct bytes payload)
{
	struct cursor in = cursor_over(payload);

	assert_true(payload.len <= 125);
	writer_text(out, "close");
	if (payload.len) {
		writer_u8(out, ' ');
		writer_decimal(out, cursor_be16(&in));
	}
	writer_text(out, in.rest.len ? " " : "");
	writer_put(out, in.rest);
}

static void describe_binary(struct writer *out, struct bytes payload)
{
	static const uint8_t digits[] = "0123456789abcdef";

	writer_text(out, "binary ");
	for (size_t i = 0; i < payload.len; i++) {
		writer_u8(out, digits[payload.data[i] >> 4]);
		writer_u8(out, digits[payload.data[i] & 0xf]);
	}
}

static void describe(struct writer *out, uint8_t first, struct bytes payload)
{
	if (first == TEXT) {
		for (size_t i = 0; i < payload.len; i++)
			writer_u8(out, payload.data[i] == '"' ? '\'' : payload.data[i]);
	} else if (first == BINARY) {
		describe_binary(out, payload);
	} else if (first == CLOSE) {
		describe_close(out, payload);
	} else {
		assert_true(first == PING || first == PONG);
		writer_text(out, first == PING ? "ping " : "pong ");
		writer_put(out, payload);
	}
	writer_u8(out, '\n');
}

const char *client_hear(struct rig_stream *client)
{
	static char buffer[BUFFER_BYTES];
	struct writer out = writer_over(buffer, sizeof(buffer));
	size_t len = client->received_len - client->taken_len;
	struct cursor in = cursor_over(bytes_of(rig_take(client), len));

	while (in.rest.len) {
		uint8_t first = cursor_u8(&in);

		describe(&out, first, take_payload(&in));
	}
	writer_u8(&out, '\0');
	assert_true(writer_fits(&out) && !in.ran_short);
	return buffer;
}

void client_feed(struct rig *rig, struct rig_stream *client, struct bytes bytes)
{
	rig_shard(rig, client->shard->index);
	if (!client->is_gone)
		stream_received(&client->stream, bytes);
}

const char *client_send_bytes(struct rig *rig, struct rig_stream *client, struct bytes bytes)
{
	client_feed(rig, client, bytes);
	rig_settle(rig);
	return client_hear(client);
}

static struct writer fresh_writer(void)
{
	static uint8_t buffer[BUFFER_BYTES];

	return writer_over(buffer, sizeof(buffer));
}

const char *client_send(struct rig *rig, struct rig_stream *client, uint8_t first,
			struct bytes payload)
{
	struct writer out = fresh_writer();

	put_client_frame(&out, first, payload);
	return client_send_bytes(rig, client, writer_bytes(&out));
}

void put_requests(struct writer *out, const char *lines)
{
	static char line[BUFFER_BYTES];

	while (*lines) {
		size_t len = strcspn(lines, "\n");

		for (size_t i = 0; i < len; i++)
			line[i] = (char)(lines[i] == '\'' ? '"' : lines[i]);
		put_client_frame(out, TEXT, bytes_of(line, len));
		lines += len + (lines[len] == '\n');
	}
}

const char *client_ask(struct rig *rig, struct rig_stream *client, const char *lines)
{
	struct writer out = fresh_writer();

	put_requests(&out, lines);
	return client_send_bytes(rig, client, writer_bytes(&out));
}
