/* A member's name. Once made it never changes, so other workers can read it. */
#pragma once

#include "base/bytes.h"
#include "base/heap.h"
#include "core/settings.h"

struct name {
	uint8_t len;
	uint8_t text[];
};

bool name_is_valid(struct bytes text);
/* To be freed with heap_free(). NULL when out of memory. */
struct name *name_new(struct heap *heap, struct bytes text);
/* The text of `name`; for NULL, a guest's name made in `spare`. */
struct bytes name_text(const struct name *name, uint64_t session_id,
		       uint8_t spare[MEMBER_NAME_MAX]);
