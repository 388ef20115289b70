/* The `filter` command. The context is the `struct daemon`. */
#pragma once

#include "control/rpc/request.h"

int handle_filter(void *context, struct rpc_call *call);
