/* What this node says to a question, and what it makes of the others' answers. */
#include <stdlib.h>

#include "cluster/presence_parts.h"
#include "core/roster.h"

struct roll_entry answer_to(struct presence_state *state, struct item question)
{
	enum space space = question.entry.flags & ASK_OF_CHANNELS ? SPACE_CHANNELS : SPACE_ROOMS;
	uint32_t listed = (uint32_t)MIN(question.entry.number, ROSTER_LISTED_MAX);
	struct writer out = writer_over(state->scratch, sizeof(state->scratch));
	struct bytes name = question.entry.text;
	struct roll_entry answer = { 0 };

	if (question.kind == ITEM_ASK_MEMBERS)
		answer.number = mirror_roll_members(state->hub, space, name, listed, &out);
	else if (!mirror_roll_rooms(state->hub, space, name, &out))
		answer.flags = ANSWER_IS_PARTIAL;
	answer.text = writer_bytes(&out);
	return answer;
}

bool answer_is_valid(enum item_kind question, struct roll_entry answer)
{
	struct cursor roll = cursor_over(answer.text);
	struct roll_entry entry;
	uint64_t count = 0;

	for (; roll_take(&roll, &entry); count++)
		if (question == ITEM_ASK_ROOMS ? !is_room_name(entry.text)
					       : !name_is_valid(entry.text))
			return false;
	return !roll.ran_short && (question == ITEM_ASK_ROOMS || count <= answer.number) &&
	       answer.number <= UINT32_MAX && answer.text.len <= ANSWER_BYTES;
}

static int compare_names(const void *one, const void *other)
{
	struct bytes a = ((const struct roll_entry *)one)->text;
	struct bytes b = ((const struct roll_entry *)other)->text;
	int order = memcmp(a.data, b.data, MIN(a.len, b.len));

	return order ? order : (int)a.len - (int)b.len;
}

static void put_merged(struct writer *out, struct roll_entry *entries, size_t count)
{
	qsort(entries, count, sizeof(*entries), compare_names);
	for (size_t i = 0; i < count; i++) {
		if (i + 1 < count && bytes_equal(entries[i].text, entries[i + 1].text))
			entries[i + 1].number += entries[i].number;
		else
			roll_put(out, entries[i]);
	}
}

struct batch *answer_merge_rooms(struct heap *heap, struct bytes roll)
{
	size_t most = roll.len / ROLL_ENTRY_HEAD_BYTES + 1, count = 0;
	struct roll_entry *entries = heap_alloc(heap, most * sizeof(*entries));
	struct batch *batch =
		entries ? batch_new(heap, bytes_of(NULL, 0), bytes_of(NULL, 0), roll.len) : NULL;

	if (batch) {
		struct writer out = writer_over(batch_body(batch), roll.len);

		for (struct cursor in = cursor_over(roll); roll_take(&in, &entries[count]);)
			count++;
		put_merged(&out, entries, count);
		batch->body_len = (uint32_t)out.len;
	}
	heap_free(heap, entries);
	return batch;
}
