/* Finds what somebody probably meant to type: the nearest of the words that it is shown. */
#pragma once

#include <stdbool.h>

#include "base/macros.h"

#define SUGGESTION_MAX 64

struct suggestion {
	const char *typed; /* borrowed */
	unsigned distance;
	char nearest[SUGGESTION_MAX];
};

struct suggestion suggestion_for(const char *typed);

/* Keeps `word` if `compared`, which stands for it, is nearer to what was typed than any so far.
 * Letter case does not count. */
void suggestion_offer(struct suggestion *suggestion, const char *compared, const char *word);

/* Whether the nearest is near enough to have been meant. */
bool suggestion_is_close(const struct suggestion *suggestion);
