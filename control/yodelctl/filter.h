/* `yodelctl filter`, which takes many calls when it has many rules to send or to fetch. */
#pragma once

#include "control/rpc/request.h"

/* Like call_daemon(). A list is whole, and `-` among the prefixes stands for standard input. */
int filter_call(const char *path, const struct command *command, json_t *params, json_t **result,
		struct error *error);
