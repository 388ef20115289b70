#include "core/uplink.h"

#include "core/glob.h"

/* Only text before the first star can rule it out, so this may say yes wrongly, but never no. */
static bool may_overlap(struct bytes one, struct bytes other)
{
	while (one.len && other.len) {
		struct glob_token a = glob_take(&one), b = glob_take(&other);

		if (a.kind == GLOB_STAR || b.kind == GLOB_STAR)
			return true;
		if (a.kind == GLOB_LITERAL && b.kind == GLOB_LITERAL && a.literal != b.literal)
			return false;
	}
	return glob_matches(one.len ? one : other, bytes_of(NULL, 0));
}

bool uplink_covers(const struct uplink *uplink, enum space space, struct bytes name)
{
	for (unsigned i = 0; i < uplink->glob_count; i++)
		if (space == SPACE_PATTERNS ? may_overlap(uplink->globs[i], name)
					    : glob_matches(uplink->globs[i], name))
			return true;
	return false;
}
