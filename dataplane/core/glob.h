/* Redis's globs: * and ? match any bytes, [a-c] and [^a-c] are classes, and \ escapes. */
#pragma once

#include "base/bytes.h"

enum glob_kind {
	GLOB_LITERAL,
	GLOB_ANY_BYTE,
	GLOB_CLASS,
	GLOB_STAR,
};

struct glob_token {
	enum glob_kind kind;
	uint8_t literal;
	struct bytes class; /* what follows the opening bracket, with any closing one */
};

/* Takes one token, or a whole run of stars, off the front of a glob that is not empty. */
struct glob_token glob_take(struct bytes *glob);

/* Takes time in proportion to the product of the lengths at worst. */
bool glob_matches(struct bytes glob, struct bytes text);
/* Whether `glob` matches every text that `pattern` does. It compares them token by token, so it
 * can say no of an odd pair such as *? and ?*, but it never says yes wrongly. */
bool glob_covers(struct bytes glob, struct bytes pattern);
