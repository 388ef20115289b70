/* The frames of RFC 6455, as a server reads and writes them. Nothing here keeps any state. */
#pragma once

#include "base/writer.h"

enum ws_opcode {
	WS_CONTINUATION = 0x0,
	WS_TEXT = 0x1,
	WS_BINARY = 0x2,
	WS_CLOSE = 0x8,
	WS_PING = 0x9,
	WS_PONG = 0xa,
};

#define WS_CONTROL_PAYLOAD_MAX 125
#define WS_SERVER_HEADER_MAX 10

struct ws_mask {
	uint8_t key[4];
};

struct ws_header {
	size_t len; /* of the header itself; 0 if more of it must come */
	uint64_t payload_len;
	struct ws_mask mask;
	enum ws_opcode opcode;
	bool is_final;
};

/* Reads the header that `input` starts with. Returns the rule that it breaks, or NULL. */
const char *ws_header_parse(struct bytes input, struct ws_header *header);

static inline bool ws_is_control(enum ws_opcode opcode)
{
	return opcode >= WS_CLOSE;
}

/* Returns the mask for the bytes that follow these in their frame. */
struct ws_mask ws_unmask(uint8_t *to, struct bytes masked, struct ws_mask mask);

void ws_frame_put(struct writer *out, enum ws_opcode opcode, struct bytes payload);

/* For a payload whose length is not known yet: write it between these two. */
size_t ws_frame_begin(struct writer *out);
void ws_frame_end(struct writer *out, enum ws_opcode opcode, size_t begun);
