/* The `mode` command. The context is the `struct daemon`. */
#pragma once

#include "control/rpc/request.h"
#include "control/yodeld/trial.h"

rpc_handler handle_mode;

/* The seconds until a forced switch is undone, or null. It gives a new reference. */
json_t *describe_trial(const struct trial *trial);
