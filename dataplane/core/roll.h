/* A roll: members or rooms, packed one after another. Nodes send each other these, and an errand
 * brings one home as the body of its batch. */
#pragma once

#include "base/cursor.h"
#include "base/writer.h"

#define ROLL_ENTRY_HEAD_BYTES 13

struct roll_entry {
	uint64_t number; /* a member's session, or a room's count of members */
	uint8_t flags;
	struct bytes text; /* its name */
};

#define ROLL_VOUCHED 0x01

static inline void roll_put(struct writer *out, struct roll_entry entry)
{
	writer_be64(out, entry.number);
	writer_u8(out, entry.flags);
	writer_be32(out, (uint32_t)entry.text.len);
	writer_put(out, entry.text);
}

/* False at the end, and with `ran_short` set if the roll is cut off. */
static inline bool roll_take(struct cursor *in, struct roll_entry *entry)
{
	if (!in->rest.len)
		return false;
	entry->number = cursor_be64(in);
	entry->flags = cursor_u8(in);
	entry->text = cursor_take(in, cursor_be32(in));
	return !in->ran_short;
}
