/* The commands `rooms`, `room` and `publish`. */
#pragma once

#include "control/rpc/request.h"

rpc_handler handle_rooms, handle_room, handle_publish;
