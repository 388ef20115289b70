/* Finds what somebody probably meant to type: the nearest of the words that it is shown. */
#pragma once

#include "base/macros.h"

#define SUGGESTION_MAX 64

struct suggestion {
	const char *typed; /* borrowed */
	unsigned distance;
	char nearest[SUGGESTION_MAX];
};

struct suggestion suggestion_for(const char *typed);

/* Offers `word`, which is as near as `compared` is to what was typed, less any letter case. Of
 * words that are equally near, the first stays. */
void suggestion_offer(struct suggestion *suggestion, const char *compared, const char *word);
