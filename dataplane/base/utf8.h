/* Strict UTF-8, as RFC 3629 defines it, whatever the locale. */
#pragma once

#include "base/bytes.h"

/* Decodes the character that a non-empty `text` starts with. Returns its length, or 0 if it is
 * cut short, overlong, a surrogate or out of range. */
size_t utf8_decode(struct bytes text, uint32_t *character);

bool utf8_is_valid(struct bytes text);

/* For text that grows: whether it is valid, or more bytes could make it so. Its first `checked`
 * bytes have passed before, and are not judged again. */
bool utf8_is_valid_so_far(struct bytes text, size_t checked);
/* Whether text that is valid so far stops between two characters. */
bool utf8_ends_whole(struct bytes text);
