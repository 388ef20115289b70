/* The command `config`. */
#pragma once

#include "control/rpc/request.h"

rpc_handler handle_config;
