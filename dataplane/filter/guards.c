#include "filter/guards.h"

#include <stdlib.h>
#include <string.h>

static int compare(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct filter_target));
}

void guards_sort(struct guards *guards)
{
	qsort(guards->items, guards->count, sizeof(guards->items[0]), compare);
}

enum guard guards_find(const struct guards *guards, const struct filter_target *target)
{
	const struct guarded *found =
		bsearch(target, guards->items, guards->count, sizeof(guards->items[0]), compare);

	return found ? found->guard : GUARD_NONE;
}
