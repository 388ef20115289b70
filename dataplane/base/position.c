#include "base/position.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct position_text position_text(struct position position)
{
	struct position_text out;

	snprintf(out.text, sizeof(out.text), "%016" PRIx64 "-%" PRIu64, position.epoch,
		 position.sequence);
	return out;
}

int position_parse(struct bytes text, struct position *position)
{
	struct position_text copy = { "" };
	char *dash;

	if (text.len >= sizeof(copy.text))
		return -EINVAL;
	bytes_copy(copy.text, text);
	position->epoch = strtoull(copy.text, &dash, 16);
	if (*dash != '-')
		return -EINVAL;
	position->sequence = strtoull(dash + 1, NULL, 10);
	/* The round trip refuses all that strtoull forgives: signs, spaces, overflow and tails. */
	copy = position_text(*position);
	return bytes_equal(text, bytes_of_text(copy.text)) ? 0 : -EINVAL;
}
