#include "proto/websocket/arena.h"

#include <assert.h>
#include <stdalign.h>
#include <stdlib.h>

#include "base/ascii.h"
#include "base/json.h"
#include "base/json_guard.h"

/* A message is unescaped, and copied into its value. The last is the caller's. Pages that are not
 * used are not touched. */
#define BYTES_PER_TEXT_BYTE 3
/* The envelope is put together (1). Jansson keeps a token in a buffer that doubles (4 in all),
 * copies a string out of that (1), and copies a key once more (1). */
#define BYTES_PER_ENVELOPE_BYTE 7
/* An empty object, with its place in its parent's table, takes about 350. */
#define BYTES_PER_VALUE ((size_t)768)

static _Thread_local struct ws_arena *parsing;

static void *allocate(size_t size)
{
	return parsing ? ws_arena_take(parsing, size) : json_guard_allocate(size);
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
	size_t size = text_len * BYTES_PER_TEXT_BYTE +
		      MIN(text_len, WS_ARENA_ENVELOPE_MAX) * BYTES_PER_ENVELOPE_BYTE +
		      WS_ARENA_VALUES_MAX * BYTES_PER_VALUE;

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

/* Every value but the first follows one of three marks. Each "[]," takes a hundred times its
 * length. */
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

static void skip_spaces(struct bytes *rest)
{
	while (rest->len && rest->data[0] && strchr(" \t\r\n", rest->data[0]))
		*rest = bytes_after(*rest, 1);
}

static bool skip_mark(struct bytes *rest, const char *mark)
{
	skip_spaces(rest);
	return ascii_skip(rest, mark);
}

/* Returns the key of the first message, or NULL, and how far it is to the message's first byte.
 * Jansson sees all that this passes over, so it need not be strict. */
static const char *find_message(struct bytes text, size_t *offset)
{
	static const char *const keys[] = { "text", "base64" };
	struct bytes rest = text;

	for (ascii_split(&rest, '"'); rest.len; ascii_split(&rest, '"')) {
		uint8_t buffer[sizeof("base64")];
		struct writer key = writer_over(buffer, sizeof(buffer));

		if (!json_take_string(&rest, &key))
			return NULL;
		for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
			if (bytes_equal(writer_bytes(&key), bytes_of_text(keys[i])) &&
			    skip_mark(&rest, ":") && skip_mark(&rest, "\"")) {
				*offset = text.len - rest.len;
				return keys[i];
			}
		}
	}
	return NULL;
}

static json_t *parse_envelope(struct ws_arena *arena, struct bytes text)
{
	if (text.len > WS_ARENA_ENVELOPE_MAX || count_values(text) > WS_ARENA_VALUES_MAX)
		return NULL;
	arena->envelope_len = text.len;
	return json_loadb((const char *)text.data, text.len,
			  JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, NULL);
}

/* Jansson reads an empty string in the message's place. */
static json_t *parse_around_message(struct ws_arena *arena, struct bytes text, const char *key,
				    size_t offset)
{
	struct bytes rest = bytes_after(text, offset);
	size_t envelope_max = MIN(text.len, WS_ARENA_ENVELOPE_MAX);
	struct writer envelope = writer_over(ws_arena_take(arena, envelope_max), envelope_max);
	struct writer message = writer_over(ws_arena_take(arena, rest.len), rest.len);
	json_t *object;

	if (!json_take_string(&rest, &message))
		return NULL;
	writer_put(&envelope, bytes_of(text.data, offset));
	writer_u8(&envelope, '"');
	writer_put(&envelope, rest);
	object = writer_fits(&envelope) ? parse_envelope(arena, writer_bytes(&envelope)) : NULL;
	/* If the key was in a nested object, this may miss; but no request may have one. */
	json_string_setn_nocheck(json_object_get(object, key), (const char *)message.data,
				 message.len);
	return object;
}

json_t *ws_arena_parse(struct ws_arena *arena, struct bytes text)
{
	size_t offset;
	const char *key =
		find_message(bytes_of(text.data, MIN(text.len, WS_ARENA_ENVELOPE_MAX)), &offset);
	json_t *value;

	parsing = arena;
	value = key ? parse_around_message(arena, text, key, offset) : parse_envelope(arena, text);
	parsing = NULL;
	return value;
}
