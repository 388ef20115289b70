/* The route of static files: whatever is beneath http.root. */
#pragma once

#include "proto/http/request.h"

bool static_is_offered(const struct settings *settings);
void static_serve(struct http_request *request);
