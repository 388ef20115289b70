/* Strict UTF-8, as RFC 3629 defines it, whatever the locale. */
#pragma once

#include "base/bytes.h"

/* Decodes the character that a non-empty `text` starts with. Returns its length, or 0 if it is
 * cut short, overlong, a surrogate or out of range. */
size_t utf8_decode(struct bytes text, uint32_t *character);
