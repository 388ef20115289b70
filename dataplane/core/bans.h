/* The names that are banned.
 *
 * Threading: a list never changes. The control thread makes a new one, and the workers adopt it.
 */
#pragma once

#include "base/bytes.h"
#include "core/settings.h"

#define BANS_MAX 10000

struct ban {
	uint64_t until_ns; /* or NEVER */
	uint8_t len;
	uint8_t name[MEMBER_NAME_MAX];
};

struct bans {
	size_t count;
	struct ban items[]; /* in the order of their names */
};

/* Wherever a list is read, NULL is an empty one. */

/* The ban of exactly this name, if one is in force. */
const struct ban *bans_find(const struct bans *bans, struct bytes name, uint64_t now_ns);
/* The same, but a name's ban also covers the guest who marks it as theirs. */
bool bans_cover(const struct bans *bans, struct bytes name, uint64_t now_ns);

/* For the control thread: a list, to be freed with free(), in which a valid name's ban ends at
 * `until_ns`, and which leaves out every ban that is over. NULL when out of memory. */
struct bans *bans_with(const struct bans *bans, struct bytes name, uint64_t until_ns,
		       uint64_t now_ns);

static inline struct bytes ban_name(const struct ban *ban)
{
	return bytes_of(ban->name, ban->len);
}
