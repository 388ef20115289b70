/* What the daemon does for each control command. The context is its `struct daemon`. */
#pragma once

#include "control/rpc/request.h"

extern rpc_handler *const daemon_handlers[COMMAND_COUNT];
