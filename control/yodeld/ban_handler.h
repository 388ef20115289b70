/* The ban and unban commands. Both answer with the bans that are then in force. */
#pragma once

#include "control/rpc/request.h"

rpc_handler handle_ban, handle_unban;
