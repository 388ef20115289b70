/* yodelctl token issue: signs a token with the key in a file, and needs no daemon. */
#pragma once

#include "control/rpc/request.h"

int token_run(const json_t *params, json_t **result, struct error *error);
