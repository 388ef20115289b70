#include "control/config/changes.h"

#include "control/config/draft.h"

const char *config_text(const struct config *config, const struct key *key)
{
	const struct draft *draft = config->draft;
	const struct entry *entry = draft_find(&draft->entries, key);

	if (entry)
		return entry->text;
	return draft->replaces_listeners && key_is_in(key, LISTEN_SECTION) ? "" : key->initial;
}

static bool room_differs(const struct list *a, const struct list *b, const struct key *key)
{
	const struct room_draft *first = container_of(a, struct room_draft, link);
	const struct room_draft *second = container_of(b, struct room_draft, link);
	const struct entry *was = draft_find(&first->entries, key);
	const struct entry *is = draft_find(&second->entries, key);

	if (!was || !is)
		return was != is;
	return strcmp(first->glob, second->glob) != 0 ||
	       !value_is_same(&key->form, was->text, is->text);
}

static bool any_room_sets(const struct list *room, const struct list *end, const struct key *key)
{
	for (; room != end; room = room->next)
		if (draft_find(&container_of(room, struct room_draft, link)->entries, key))
			return true;
	return false;
}

/* In step, since the order of the sections decides which one a room gets. */
static bool rooms_differ(const struct list *a, const struct list *b, const struct key *key)
{
	const struct list *first = a->next, *second = b->next;

	for (; first != a && second != b; first = first->next, second = second->next)
		if (room_differs(first, second, key))
			return true;
	return any_room_sets(first, a, key) || any_room_sets(second, b, key);
}

bool config_differs(const struct config *a, const struct config *b, const struct key *key)
{
	if (key_is_in(key, ROOM_SECTION))
		return rooms_differ(&a->draft->rooms, &b->draft->rooms, key);
	return !value_is_same(&key->form, config_text(a, key), config_text(b, key));
}

void config_copy_live_settings(const struct config *config, struct settings *settings)
{
	for (const struct key *key = keys; key < keys + key_count; key++) {
		size_t offset = key->offset - offsetof(struct config, settings);

		if (key->is_live && offset < sizeof(*settings))
			memcpy((char *)settings + offset, (const char *)config + key->offset,
			       value_size(&key->form));
	}
}
