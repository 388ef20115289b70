/* The WebSocket endpoints, as handlers of HTTP routes. The router has judged the Origin. */
#pragma once

#include "proto/http/request.h"

void ws_serve_echo(struct http_request *request);
void ws_serve_room(struct http_request *request);
void ws_serve_json(struct http_request *request);
