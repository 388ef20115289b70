/* The trace command: watches the daemon's workers from the kernel for a while. */
#pragma once

#include "control/rpc/request.h"

/* As call_daemon(). SIGINT or SIGTERM ends it early, with a result; they stay blocked afterwards.
 */
int trace_call(const char *socket, const struct command *command, json_t *params, json_t **result,
	       struct error *error);
