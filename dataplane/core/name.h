/* A member's name. Once made it never changes, so other workers can read it. */
#pragma once

#include "base/bytes.h"
#include "base/heap.h"
#include "core/settings.h"

/* On a server that takes tokens, this starts every name that a guest picks. */
#define GUEST_MARK '~'

struct name {
	uint8_t len : 7;
	bool is_vouched : 1; /* a token proved it */
	uint8_t text[];
};

bool name_is_valid(struct bytes text);
/* Whether a guest could have it on a server that takes tokens, so that no token may. */
bool name_is_a_guests(struct bytes text);
/* To be freed with heap_free(). NULL when out of memory. */
struct name *name_new(struct heap *heap, struct bytes text);
/* The text of `name`; for NULL, a guest's name made in `spare`. */
struct bytes name_text(const struct name *name, uint64_t session_id,
		       uint8_t spare[MEMBER_NAME_MAX]);

static inline bool name_is_vouched(const struct name *name)
{
	return name && name->is_vouched;
}

static inline bool name_is_marked(struct bytes text)
{
	return text.len && text.data[0] == GUEST_MARK;
}
