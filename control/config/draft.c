#include "control/config/draft.h"

#include <errno.h>
#include <stdlib.h>

#include "control/config/config.h"
#include "control/config/secrets.h"
#include "control/config/text.h"

struct draft *draft_new(const char *path)
{
	struct draft *draft = calloc(1, sizeof(*draft));

	if (!draft)
		return NULL;
	draft->path = path;
	list_init(&draft->entries);
	list_init(&draft->rooms);
	return draft;
}

static void free_entries(struct list *entries)
{
	list_for_each (node, entries)
		free(container_of(node, struct entry, link));
}

void draft_free(struct draft *draft)
{
	list_for_each (node, &draft->rooms) {
		struct room_draft *room = container_of(node, struct room_draft, link);

		free_entries(&room->entries);
		free(room);
	}
	free_entries(&draft->entries);
	free(draft);
}

static struct room_draft *find_room(struct draft *draft, struct bytes glob)
{
	list_for_each (node, &draft->rooms) {
		struct room_draft *room = container_of(node, struct room_draft, link);

		if (bytes_equal(bytes_of_text(room->glob), glob))
			return room;
	}
	return NULL;
}

/* The first rule that matches applies, so those of the command line go before the file's. */
static struct list *place_for_room(struct draft *draft, unsigned line)
{
	list_for_each (node, &draft->rooms)
		if (line == ON_COMMAND_LINE && container_of(node, struct room_draft, link)->line)
			return node;
	return &draft->rooms;
}

static struct room_draft *add_room(struct draft *draft, struct bytes glob, unsigned line)
{
	struct room_draft *room = calloc(1, sizeof(*room) + glob.len + 1);

	if (!room)
		return NULL;
	bytes_copy(room->glob, glob);
	room->line = line;
	list_init(&room->entries);
	list_append(place_for_room(draft, line), &room->link);
	draft->room_count++;
	return room;
}

/* As when the ']' of [room team[ab] was taken to close the heading. */
static bool leaves_class_open(struct bytes glob)
{
	bool is_open = false;

	for (size_t i = 0; i < glob.len; i += glob.data[i] == '\\' ? 2 : 1)
		is_open = is_open ? glob.data[i] != ']' : glob.data[i] == '[';
	return is_open;
}

static int check_glob(struct bytes glob, struct error *error)
{
	if (glob.len == 0 || glob.len > ROOM_NAME_MAX)
		return error_set(
			error, -EINVAL,
			"a room section needs a glob of 1 to %d bytes, as in [room game.*]",
			ROOM_NAME_MAX);
	if (leaves_class_open(glob))
		return error_set(error, -EINVAL,
				 "the glob %.*s leaves a '[' open; add a ']', or write '\\[' for "
				 "the character itself",
				 (int)glob.len, glob.data);
	return 0;
}

static int open_room(struct draft *draft, const char *quoted_glob, unsigned line,
		     struct section *section, struct error *error)
{
	struct room_draft *room;
	struct bytes glob;
	int status = text_unquote(quoted_glob, &glob, error);

	if (status == 0)
		status = check_glob(glob, error);
	if (status)
		return status;
	room = find_room(draft, glob);
	if (!room && draft->room_count == ROOM_RULES_MAX)
		return error_set(error, -E2BIG, "more than %d room sections; use wider globs",
				 ROOM_RULES_MAX);
	if (!room && !(room = add_room(draft, glob, line)))
		return error_set(error, -ENOMEM, "out of memory");
	*section = (struct section){ ROOM_SECTION, &room->entries };
	return 0;
}

/* What follows "room" and any blanks, or NULL if this is some other heading. */
static const char *room_glob(const char *heading)
{
	size_t len = strcspn(heading, BLANKS);

	if (len != strlen(ROOM_SECTION) || strncasecmp(heading, ROOM_SECTION, len) != 0)
		return NULL;
	return heading + len + strspn(heading + len, BLANKS);
}

int draft_open_section(struct draft *draft, const char *heading, unsigned line,
		       struct section *section, struct error *error)
{
	const char *glob = room_glob(heading);

	if (glob)
		return open_room(draft, glob, line, section, error);
	if (strcasecmp(heading, LISTEN_SECTION) == 0 && line != ON_COMMAND_LINE)
		draft->replaces_listeners = true;
	section->entries = &draft->entries;
	return keys_find_section(heading, &section->name, error);
}

struct entry *draft_find(const struct list *entries, const struct key *key)
{
	list_for_each (node, entries) {
		struct entry *entry = container_of(node, struct entry, link);

		if (entry->key == key)
			return entry;
	}
	return NULL;
}

static int put_entry(struct list *entries, const struct key *key, struct bytes text, unsigned line,
		     struct error *error)
{
	struct entry *earlier = draft_find(entries, key), *entry;

	if (earlier && line != ON_COMMAND_LINE)
		return error_set(error, -EEXIST, "%s.%s is already set on line %u; keep only one",
				 key->section, key->name, earlier->line);
	entry = calloc(1, sizeof(*entry) + text.len + 1);
	if (!entry)
		return error_set(error, -ENOMEM, "out of memory");
	entry->key = key;
	entry->line = line;
	bytes_copy(entry->text, text);
	list_append(entries, &entry->link);
	if (earlier)
		list_remove(&earlier->link);
	free(earlier);
	return 0;
}

int draft_set(const struct section *section, const char *name, const char *text, unsigned line,
	      struct error *error)
{
	const struct key *key;
	struct bytes value;
	int status = text_unquote(text, &value, error);

	if (status)
		return status;
	status = keys_find(section->name, name, &key, error);
	return status ? status : put_entry(section->entries, key, value, line, error);
}

/* With its '='. 0 if there is none, or if what precedes it may be part of a URL's login. */
static size_t key_len(const char *assignment)
{
	size_t len = strcspn(assignment, "=:@");

	return assignment[len] == '=' ? len + 1 : 0;
}

static int override_in_place(struct draft *draft, char *assignment, struct error *error)
{
	/* A glob may hold '=' and '.', but a room's keys and values hold no '='. */
	char *equals = room_glob(assignment) ? strrchr(assignment, '=') : strchr(assignment, '=');
	char *dot = equals ? memrchr(assignment, '.', (size_t)(equals - assignment)) : NULL;
	struct section section = { assignment, &draft->entries };
	int status = 0;

	if (!dot || !(room_glob(assignment) || key_len(assignment)))
		return error_set(error, -EINVAL,
				 "expected SECTION.KEY=VALUE, as in server.workers=2");
	*dot = *equals = '\0';
	if (room_glob(assignment))
		status = draft_open_section(draft, assignment, ON_COMMAND_LINE, &section, error);
	if (status)
		return status;
	return draft_set(&section, text_trim(dot + 1), text_trim(equals + 1), ON_COMMAND_LINE,
			 error);
}

int draft_override(struct draft *draft, const char *assignment, struct error *error)
{
	char *copy = strdup(assignment);
	size_t len = key_len(assignment);
	int status;

	if (!copy)
		return error_set(error, -ENOMEM, "out of memory");
	status = override_in_place(draft, text_trim(copy), error);
	free(copy);
	if (status)
		error_format(error, "-o %.*s%.120s: %s", (int)MIN(len, 120), assignment,
			     secrets_quotable(assignment + len), error->text);
	return status;
}

int draft_blame(const struct draft *draft, const struct key *key, const struct entry *entry,
		struct error *error)
{
	error_format(error, "%s.%s: %s", key->section, key->name, error->text);
	if (entry && entry->line == ON_COMMAND_LINE)
		error_format(error, "-o %s", error->text);
	else if (entry)
		error_format(error, "%s:%u: %s", draft->path, entry->line, error->text);
	return -EINVAL;
}
