/* The parameter "for", which says how long what a command makes will last. */
#pragma once

#include "control/rpc/request.h"

/* Gives 0 in `ns` if there is none. Returns 0 or RPC_INVALID_PARAMS. */
int lifetime_of(const json_t *params, uint64_t *ns, struct error *error);
