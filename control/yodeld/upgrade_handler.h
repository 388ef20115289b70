/* The `upgrade` command: the running daemon's side of it. The context is the `struct daemon`, whose
 * lineage then says whether it has anything left to serve. */
#pragma once

#include "control/rpc/request.h"

rpc_handler handle_upgrade;
