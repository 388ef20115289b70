/* What a request may do in rooms: by its token, or else by where it comes from. */
#pragma once

#include "proto/http/request.h"

/* Gives the session this request's standing, for the caller to end with access_drop(). If its token
 * is refused, answers and returns false. */
bool http_admit(const struct http_request *request);
