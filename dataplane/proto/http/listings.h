/* Handlers that list a room's history and its members, as JSON. */
#pragma once

#include "proto/http/request.h"

void http_list_messages(struct http_request *request);
void http_list_members(struct http_request *request);
