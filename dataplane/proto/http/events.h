/* A room as server-sent events. */
#pragma once

#include "proto/http/request.h"

/* A handler, which takes over the connection. */
void http_stream_events(struct http_request *request);
