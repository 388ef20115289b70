/* The commands `sessions` and `kick`. */
#pragma once

#include "control/rpc/request.h"

struct census_member;

rpc_handler handle_sessions, handle_kick;

json_t *describe_member(const struct census_member *member);
