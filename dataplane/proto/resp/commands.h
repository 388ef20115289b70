/* The commands. One row for each feeds dispatch, its errors, HELP and COMMAND. */
#pragma once

#include "core/session.h"
#include "core/space.h"
#include "proto/resp/words.h"

struct call {
	struct session *session;
	const struct command *command;
	struct bytes name; /* of the command or subcommand, as it was sent */
	struct words arguments; /* what follows the name, as many as the arity allows */
};

struct command {
	const char *name; /* NULL ends a table */
	int arity; /* words, the names included; negative for at least that many */
	void (*run)(struct call *call); /* NULL if it needs a subcommand */
	const char *usage, *summary;
	const char *parent; /* the name of a subcommand's command */
	const struct command *subcommands;
	enum space space; /* of the names that it takes */
	bool suits_subscribers; /* it may be sent in subscribed mode */
	bool takes_few; /* it searches a table for each argument, so their number has a limit */
	int8_t last_key; /* the words from 1 to here are keys; -1 for all */
};

extern const struct command resp_commands[];

/* Answers one request. One with no words has no answer. Returns false if it has paused the
 * session, and must be run again. */
bool command_run(struct session *session, struct words words);

/* NULL if the table has none of that name. */
const struct command *command_named(const struct command *table, struct bytes name);
/* Such as "get" or "client|id". */
void command_write_name(struct writer *out, const struct command *command);
void command_write_in_capitals(struct writer *out, const char *name);

/* For more arguments than the command takes, which an arity cannot express. */
void command_refuse_arguments(const struct call *call);
