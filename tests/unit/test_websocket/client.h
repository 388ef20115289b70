/* A WebSocket client on the rig, written apart from the server's own framing.
 *
 * What it hears is a line for each frame: a text message as it is, "binary HEX", "ping TEXT",
 * "pong TEXT", or "close CODE REASON". In JSON, both ways, ' stands for ".
 */
#pragma once

#include "tests/unit/support/rig.h"

#define UPGRADE "Upgrade: websocket\r\nConnection: Upgrade\r\n"
#define VERSION_13 "Sec-WebSocket-Version: 13\r\n"
/* The example in RFC 6455. */
#define KEY "Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n"

/* The first byte of a frame. */
enum {
	MORE = 0x00,
	TEXT_START = 0x01,
	BINARY_START = 0x02,
	END = 0x80,
	TEXT = 0x81,
	BINARY = 0x82,
	CLOSE = 0x88,
	PING = 0x89,
	PONG = 0x8a,
};

#define LITERAL(text) bytes_of(text, sizeof(text) - 1)

void put_client_frame(struct writer *out, uint8_t first, struct bytes payload);

/* Has taken the 101, and nothing after it. */
struct rig_stream *client_open(struct rig *rig, unsigned worker, const char *target);
void client_take_head(struct rig_stream *client);
/* The frames since the last call. It is valid until the next, by any client. */
const char *client_hear(struct rig_stream *client);

/* Hands the server bytes, and takes no turn. Harmless once the client is gone. */
void client_feed(struct rig *rig, struct rig_stream *client, struct bytes bytes);
/* These send, settle, and give client_hear(). */
const char *client_send_bytes(struct rig *rig, struct rig_stream *client, struct bytes bytes);
const char *client_send(struct rig *rig, struct rig_stream *client, uint8_t first,
			struct bytes payload);
/* Each line is a text message, and all arrive together. */
const char *client_ask(struct rig *rig, struct rig_stream *client, const char *lines);
void put_requests(struct writer *out, const char *lines);

int run_frame_tests(void);
int run_handshake_tests(void);
int run_raw_tests(void);
int run_json_tests(void);
int run_bad_json_tests(void);
int run_shared_tests(void);
