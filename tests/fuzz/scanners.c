/* The stream protocols' innermost parsers. With no server to start, they get a hundred times the
 * inputs that their protocols' targets do. */
#include <errno.h>
#include <stdlib.h>

#include "base/utf8.h"
#include "proto/proxy.h"
#include "proto/resp/inline.h"
#include "proto/resp/request.h"
#include "proto/websocket/frame.h"
#include "proto/websocket/request.h"
#include "tests/fuzz/fuzz.h"

static void scan_proxy_header(struct bytes input)
{
	struct proxy_header header;

	if (proxy_parse(input, &header))
		return;
	assert_in_range(header.len, 1, input.len);
	assert_int_equal(proxy_parse(bytes_of(input.data, header.len - 1), &header), -EAGAIN);
}

/* words_take() checks nothing, so the words must fill their bytes exactly. */
static void take_words(struct words words, const uint8_t *end)
{
	while (words.count)
		words_take(&words);
	assert_ptr_equal(words.next, end);
}

static void split_inline(struct bytes line)
{
	uint8_t *buffer = malloc(line.len * INLINE_GROWTH);
	struct writer out = writer_over(buffer, line.len * INLINE_GROWTH);
	struct words words = { .next = buffer };

	if (inline_split(line, &out, &words.count)) {
		assert_true(writer_fits(&out));
		take_words(words, buffer + out.len);
	}
	free(buffer);
}

static void scan_resp_command(struct bytes input)
{
	struct request request = { .word_max = KIB };
	enum request_state state = input.len ? request_scan(&request, input) : REQUEST_PARTIAL;

	assert_true(request.progress.checked <= input.len);
	if (state == REQUEST_ARRAY)
		take_words(request.words, input.data + request.progress.checked);
	if (state == REQUEST_LINE)
		split_inline(bytes_of(input.data, request.progress.checked));
}

static void scan_websocket_header(struct bytes input)
{
	struct ws_header header = { 0 };

	if (ws_header_parse(input, &header) || !header.len)
		return;
	assert_true(header.len <= input.len);
	assert_true(!ws_is_control(header.opcode) || header.payload_len <= WS_CONTROL_PAYLOAD_MAX);
}

static bool is_flat_object(json_t *object)
{
	const char *key;
	json_t *value;

	json_object_foreach(object, key,
			    value) if (json_is_object(value) || json_is_array(value)) return false;
	return json_is_object(object);
}

/* A message's string goes round Jansson, and must come out as if it had gone through. That is
 * promised only for a flat object, since any other request is refused. */
static void compare_with_jansson(struct ws_arena *arena, struct bytes text)
{
	json_t *ours = ws_arena_parse(arena, text);
	json_auto_t *theirs = json_loadb((const char *)text.data, text.len,
					 JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, NULL);

	assert_true(!is_flat_object(ours) || json_equal(ours, theirs));
}

static void read_request(struct ws_arena *arena, struct bytes text)
{
	struct ws_request request;

	if (!ws_request_parse(&request, arena, text))
		assert_true(utf8_is_valid(bytes_of_text(request.complaint.reason)));
}

static void in_arena(void (*parse)(struct ws_arena *, struct bytes), struct bytes text)
{
	static struct heap heap; /* kept, since mapping one takes longer than all the parsing */
	struct ws_arena arena;

	if (!heap.segments.next)
		heap_init(&heap);
	assert_true(ws_arena_open(&arena, &heap, text.len));
	parse(&arena, text);
	ws_arena_close(&arena);
	assert_int_equal(heap.used_bytes, 0);
}

void fuzz_scanners(struct bytes input)
{
	scan_proxy_header(input);
	scan_resp_command(input);
	scan_websocket_header(input);
	if (input.len && utf8_is_valid(input)) {
		in_arena(compare_with_jansson, input);
		in_arena(read_request, input);
	}
}
