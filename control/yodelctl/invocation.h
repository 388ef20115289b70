/* A command as it was typed, and how yodelctl carries it out. */
#pragma once

#include "control/rpc/request.h"

struct invocation {
	const struct command *command;
	json_t *params; /* an object; the command may change it */
	const char *socket;
	bool wants_json;
};

/* Prints the outcome. Returns 0, an enum rpc_code or a negative errno; RPC_INVALID_PARAMS means a
 * wrong call. */
int invocation_run(const struct invocation *invocation, struct error *error);
