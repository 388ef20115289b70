/* A configuration as it was written: the text given for each key, and where it was given.
 *
 * Ownership: a draft copies every text, but borrows the file's path.
 */
#pragma once

#include "base/list.h"
#include "control/config/keys.h"

/* In place of a line's number. */
#define ON_COMMAND_LINE 0

struct entry {
	struct list link;
	const struct key *key;
	unsigned line;
	char text[];
};

/* One [room GLOB], however many headings name it. */
struct room_draft {
	struct list link;
	struct list entries;
	unsigned line;
	char glob[];
};

struct draft {
	const char *path;
	struct list entries; /* all but those of rooms */
	struct list rooms; /* in the order in which they are tried */
	unsigned room_count;
	bool replaces_listeners; /* the file has a [listen] section */
};

/* Where the keys after a heading go. */
struct section {
	const char *name;
	struct list *entries;
};

/* NULL when out of memory. */
struct draft *draft_new(const char *path);
void draft_free(struct draft *draft);

/* These leave it to the caller to say where an error is. A heading comes without its brackets. */
int draft_open_section(struct draft *draft, const char *heading, unsigned line,
		       struct section *section, struct error *error);
int draft_set(const struct section *section, const char *name, const char *text, unsigned line,
	      struct error *error);

/* Takes SECTION.KEY=VALUE. */
int draft_override(struct draft *draft, const char *assignment, struct error *error);

/* NULL if the key was not given. */
struct entry *draft_find(const struct list *entries, const struct key *key);

/* Puts the key's name before the error, and its place if `entry` is not NULL. Gives -EINVAL. */
int draft_blame(const struct draft *draft, const struct key *key, const struct entry *entry,
		struct error *error);
