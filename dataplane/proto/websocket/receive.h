/* Turns a client's frames into whole messages for the stream's endpoint. */
#pragma once

#include "proto/websocket/connection.h"

size_t ws_input(struct stream *stream, struct bytes input, bool at_end);

/* The fields that every endpoint's codec starts with. */
#define WS_CODEC \
	.input = ws_input, .times_requests = true, .heartbeat = ws_heartbeat, \
	.farewell = ws_say_farewell
