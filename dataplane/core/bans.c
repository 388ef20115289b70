#include "core/bans.h"

#include <stdlib.h>

#include "core/name.h"

static struct ban ban_of(struct bytes name, uint64_t until_ns)
{
	struct ban ban = { .until_ns = until_ns, .len = (uint8_t)name.len };

	bytes_copy(ban.name, name);
	return ban;
}

/* Zeros pad a name, and none is in one. */
static int compare(const void *one, const void *other)
{
	return memcmp(((const struct ban *)one)->name, ((const struct ban *)other)->name,
		      MEMBER_NAME_MAX);
}

const struct ban *bans_find(const struct bans *bans, struct bytes name, uint64_t now_ns)
{
	const struct ban *found;
	struct ban wanted;

	if (!bans)
		return NULL;
	wanted = ban_of(name, 0);
	found = bsearch(&wanted, bans->items, bans->count, sizeof(wanted), compare);
	return found && found->until_ns > now_ns ? found : NULL;
}

bool bans_cover(const struct bans *bans, struct bytes name, uint64_t now_ns)
{
	return bans_find(bans, name, now_ns) ||
	       (name_is_marked(name) && bans_find(bans, bytes_after(name, 1), now_ns));
}

struct bans *bans_with(const struct bans *bans, struct bytes name, uint64_t until_ns,
		       uint64_t now_ns)
{
	size_t count = bans ? bans->count : 0;
	struct bans *next = malloc(sizeof(*next) + (count + 1) * sizeof(struct ban));

	if (!next)
		return NULL;
	next->count = 0;
	for (size_t i = 0; i < count; i++)
		if (bans->items[i].until_ns > now_ns &&
		    !bytes_equal(ban_name(&bans->items[i]), name))
			next->items[next->count++] = bans->items[i];
	if (until_ns > now_ns)
		next->items[next->count++] = ban_of(name, until_ns);
	qsort(next->items, next->count, sizeof(struct ban), compare);
	return next;
}
