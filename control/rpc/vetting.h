/* The checks of a command's parameters that its row implies. yodelctl and yodeld both make them. */
#pragma once

#include "control/rpc/request.h"

/* `params` is an object, rightly typed. Each choice is put in the letter case that the row has.
 * Returns 0 or RPC_INVALID_PARAMS. */
int vet_parameters(const struct command *command, json_t *params, struct error *error);
