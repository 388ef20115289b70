/* One call to the daemon over its control socket. */
#pragma once

#include "control/rpc/request.h"

/* Borrows `params`, and sets `result` to a new reference. Returns 0, the daemon's enum rpc_code,
 * or a negative errno if it could not be asked. */
int call_daemon(const char *path, const struct command *command, json_t *params, json_t **result,
		struct error *error);
