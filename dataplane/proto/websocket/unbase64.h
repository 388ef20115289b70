/* Reading base64 strictly: the standard alphabet, padded, with nothing else in it. */
#pragma once

#include "base/bytes.h"

static inline size_t unbase64_room(struct bytes text)
{
	return text.len / 4 * 3;
}

/* `to` holds unbase64_room() bytes, and `decoded` then points into it. */
bool unbase64(struct bytes text, uint8_t *to, struct bytes *decoded);
