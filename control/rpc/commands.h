/* The control commands. One row for each feeds yodeld's checks of a request, yodelctl's command
 * line, help and completion, and the reference. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

#define PARAMETERS_MAX 6

enum command_id {
	COMMAND_STATUS,
	COMMAND_MODE,
	COMMAND_STATS,
	COMMAND_TOP,
	COMMAND_ROOMS,
	COMMAND_ROOM,
	COMMAND_SESSIONS,
	COMMAND_KICK,
	COMMAND_PUBLISH,
	COMMAND_FILTER,
	COMMAND_BAN,
	COMMAND_UNBAN,
	COMMAND_RELOAD,
	COMMAND_CONFIG,
	COMMAND_DRAIN,
	COMMAND_LOG,
	COMMAND_TRACE,
	COMMAND_UPGRADE,
	COMMAND_DOCTOR,
	COMMAND_NIC,
	COMMAND_TOKEN,
	COMMAND_COUNT,
};

struct parameter {
	const char *name; /* its member of "params"; NULL after the last */
	bool is_flag; /* a boolean, typed as --NAME; otherwise a string, typed as it is */
	bool is_list; /* an array of strings, typed as all the words that are left */
	bool is_option; /* typed as --NAME VALUE instead, and for a list once for each value */
	bool is_required;
	bool is_room; /* a room's name, as control/rpc/spelling.h has it */
	bool is_hidden; /* only on the socket: yodelctl fills it in */
	bool is_choice; /* `usage` has all that it may be, as in "list|release" */
	const char *usage;
	const char *help;
};

static inline bool parameter_is_positional(const struct parameter *parameter)
{
	return !parameter->is_flag && !parameter->is_option && !parameter->is_hidden;
}

struct command {
	enum command_id id;
	const char *name;
	struct parameter parameters[PARAMETERS_MAX + 1];
	const char *help;
	const char *example; /* what follows "yodelctl " */
	bool is_local; /* yodelctl carries it out, and yodeld does not */
	bool is_slow; /* yodelctl waits for the answer however long it takes */
};

extern const struct command commands[COMMAND_COUNT];

/* An error suggests the nearest command. */
int command_find(const char *name, const struct command **command, struct error *error);
/* NULL if the command has none of that name. */
const struct parameter *command_parameter(const struct command *command, const char *name);

struct command_usage {
	char text[160];
};

/* As it is typed, such as "stats [--workers]". */
struct command_usage command_usage(const struct command *command);
