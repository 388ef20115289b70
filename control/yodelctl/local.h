/* The commands that yodelctl carries out by itself, with or without a daemon running. */
#pragma once

#include "control/rpc/request.h"

/* As call_daemon(), for a command that is local. */
int call_locally(const char *socket, const struct command *command, json_t *params, json_t **result,
		 struct error *error);
