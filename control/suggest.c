#include "control/suggest.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

/* Levenshtein's distance, one row at a time. */
static unsigned edit_distance(const char *typed, const char *word)
{
	size_t len = strnlen(word, SUGGESTION_MAX);
	unsigned row[SUGGESTION_MAX + 1];

	for (unsigned i = 0; i <= len; i++)
		row[i] = i;
	for (; *typed; typed++) {
		unsigned diagonal = row[0]++;

		for (size_t i = 1; i <= len; i++) {
			unsigned replace = diagonal + (strncasecmp(typed, &word[i - 1], 1) != 0);

			diagonal = row[i];
			row[i] = MIN(replace, MIN(row[i - 1], row[i]) + 1);
		}
	}
	return row[len];
}

struct suggestion suggestion_for(const char *typed)
{
	return (struct suggestion){ .typed = typed, .distance = UINT_MAX };
}

void suggestion_offer(struct suggestion *suggestion, const char *compared, const char *word)
{
	unsigned distance = edit_distance(suggestion->typed, compared);

	if (distance >= suggestion->distance)
		return;
	suggestion->distance = distance;
	snprintf(suggestion->nearest, sizeof(suggestion->nearest), "%s", word);
}

bool suggestion_is_close(const struct suggestion *suggestion)
{
	return suggestion->distance <= MAX(2, strlen(suggestion->nearest) / 2);
}
