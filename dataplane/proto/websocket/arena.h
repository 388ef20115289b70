/* Parsing a client's JSON with Jansson, in memory from the worker's heap in place of malloc's.
 *
 * Jansson does not survive every failed allocation, so an arena is reserved up front for the worst
 * that its text can need. Outside ws_arena_parse() Jansson uses malloc, on every thread.
 *
 * Ownership: what was parsed lives until the arena closes. Never change it or json_decref() it.
 */
#pragma once

#include <jansson.h>

#include "base/bytes.h"
#include "base/heap.h"

/* Far more than any request has. */
#define WS_ARENA_VALUES_MAX 64

struct ws_arena {
	struct heap *heap;
	uint8_t *memory;
	size_t size, used;
};

/* For one text of this length, and as many bytes again of ws_arena_take(). False when out. */
bool ws_arena_open(struct ws_arena *arena, struct heap *heap, size_t text_len);
void ws_arena_close(struct ws_arena *arena);

void *ws_arena_take(struct ws_arena *arena, size_t size);
/* NULL if it is not JSON, repeats a key, or has more than WS_ARENA_VALUES_MAX values. */
json_t *ws_arena_parse(struct ws_arena *arena, struct bytes text);
