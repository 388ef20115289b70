/* The forms that a configured value can take: how each is read, and how it is described. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* Each is stored as the type named, and the numbers as uint64_t. Those before VALUE_TEXT have
 * several spellings for one value, which fits a uint64_t. */
enum value_type {
	VALUE_COUNT,
	VALUE_COUNT_OR_AUTO, /* auto is 0 */
	VALUE_POWER_OF_TWO,
	VALUE_SIZE,
	VALUE_TIME,
	VALUE_SWITCH, /* bool */
	VALUE_CHOICE, /* an enum: the index of the word */
	VALUE_TEXT, /* const char *, which borrows the text */
	VALUE_SOCKET, /* the same, for a Unix socket's path or @name */
	VALUE_GROUP, /* int: a group's id, or -1 for an empty text */
	VALUE_CPUS, /* struct cpu_list */
	VALUE_ORIGINS, /* struct origin_list, which borrows the text */
	VALUE_PREFIXES, /* struct prefix_list */
};

struct value_form {
	enum value_type type;
	uint64_t min, max; /* of a number */
	const char *const *choices; /* up to a NULL; an empty one cannot be chosen */
	const char *description; /* of a text */
};

struct value_description {
	char text[96];
};

/* Such as "a size from 1K to 1G". */
struct value_description value_describe(const struct value_form *form);

/* An error says what is expected; the caller adds whose value it is. */
int value_parse(const struct value_form *form, const char *text, void *field, struct error *error);

/* For two texts that parse. */
bool value_is_same(const struct value_form *form, const char *a, const char *b);
/* The bytes that value_parse() fills. */
size_t value_size(const struct value_form *form);
