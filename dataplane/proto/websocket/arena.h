/* Parsing a client's JSON with Jansson, in memory from the worker's heap in place of malloc's.
 *
 * Jansson does not survive every failed allocation, so an arena is reserved up front for the worst
 * that its text can need. Outside ws_arena_parse() Jansson uses malloc, on every thread.
 *
 * Jansson takes some 50 ns a byte, which for the largest message would hold a worker for a third of
 * a second. So the string under "text" or "base64" goes round it, and the rest must be short.
 *
 * Ownership: what was parsed lives until the arena closes. Never change it or json_decref() it.
 */
#pragma once

#include <jansson.h>

#include "base/bytes.h"
#include "base/heap.h"

/* Far more than any request has. */
#define WS_ARENA_VALUES_MAX 64
/* Room for all but the message, with every byte of its names escaped. */
#define WS_ARENA_ENVELOPE_MAX (4 * KIB)

struct ws_arena {
	struct heap *heap;
	uint8_t *memory;
	size_t size, used;
	size_t envelope_len; /* how much Jansson has read */
};

/* For one text of this length, and as many bytes again of ws_arena_take(). False when out. */
bool ws_arena_open(struct ws_arena *arena, struct heap *heap, size_t text_len);
void ws_arena_close(struct ws_arena *arena);

void *ws_arena_take(struct ws_arena *arena, size_t size);
/* NULL if it is not JSON, repeats a key, or passes one of the limits above. `text` is UTF-8. */
json_t *ws_arena_parse(struct ws_arena *arena, struct bytes text);
