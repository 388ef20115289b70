#include "proto/websocket/arena.h"

#include <assert.h>
#include <stdalign.h>
#include <stdlib.h>

/* Jansson keeps a token in a buffer that doubles (4 in all), copies a string out of that (1), and
 * copies a key once more (1). The last is the caller's. Pages that are not used are not touched. */
#define BYTES_PER_TEXT_BYTE 7
/* An empty object, with its place in its parent's table, takes about 350. */
#define BYTES_PER_VALUE ((size_t)768)

static _Thread_local struct ws_arena *parsing;

static void *allocate(size_t size)
{
	return parsing ? ws_arena_take(parsing, size) : malloc(size);
}

static void release(void *memory)
{
	if (!parsing)
		free(memory);
}

/* Both are the whole process's, and must be set before there is a second thread. */
__attribute__((constructor)) static void set_up_jansson(void)
{
	json_set_alloc_funcs(allocate, release);
	json_object_seed(0);
}

bool ws_arena_open(struct ws_arena *arena, struct heap *heap, size_t text_len)
{
	size_t size = text_len * BYTES_PER_TEXT_BYTE + WS_ARENA_VALUES_MAX * BYTES_PER_VALUE;

	*arena = (struct ws_arena){ .heap = heap, .memory = heap_alloc(heap, size), .size = size };
	return arena->memory != NULL;
}

void ws_arena_close(struct ws_arena *arena)
{
	heap_free(arena->heap, arena->memory);
}

void *ws_arena_take(struct ws_arena *arena, size_t size)
{
	uint8_t *taken = arena->memory + arena->used;

	arena->used += roundup(size, alignof(max_align_t));
	assert(arena->used <= arena->size);
	return taken;
}

/* Every value but the first follows one of three marks. A megabyte of "[]," would otherwise
 * become a hundred megabytes of arrays. */
static size_t count_values(struct bytes text)
{
	bool in_string = false;
	size_t count = 1;

	for (size_t i = 0; i < text.len; i++) {
		uint8_t byte = text.data[i];

		if (byte == '"')
			in_string = !in_string;
		else if (in_string)
			i += byte == '\\';
		else
			count += byte == ',' || byte == '[' || byte == '{';
	}
	return count;
}

json_t *ws_arena_parse(struct ws_arena *arena, struct bytes text)
{
	json_t *value;

	if (count_values(text) > WS_ARENA_VALUES_MAX)
		return NULL;
	parsing = arena;
	value = json_loadb((const char *)text.data, text.len,
			   JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, NULL);
	parsing = NULL;
	return value;
}
