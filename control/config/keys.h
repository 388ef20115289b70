/* The configuration's keys. One row for each feeds parsing, defaults, checks and the references. */
#pragma once

#include <stdbool.h>

#include "control/config/value.h"

#define LISTEN_SECTION "listen"
#define ROOM_SECTION "room"

struct key {
	const char *section, *name;
	const char *initial; /* NULL in [room GLOB], which starts from the defaults for all rooms */
	size_t offset; /* in struct config; for [room GLOB], in struct room_policy */
	bool is_live; /* a reload applies it; the others need a restart */
	struct value_form form;
	const char *help;
};

/* The keys of a section are together. */
extern const struct key keys[];
extern const size_t key_count;

/* These ignore letter case. An error suggests the nearest name that is known. */
int keys_find_section(const char *name, const char **section, struct error *error);
int keys_find(const char *section, const char *name, const struct key **key, struct error *error);

bool key_is_in(const struct key *key, const char *section);

/* For anonymous access, in a listener's URL. */
extern const struct value_form anonymous_form;
