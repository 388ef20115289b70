/* The opening handshake of RFC 6455. Extensions that are offered are declined by saying nothing. */
#pragma once

#include "proto/http/request.h"
#include "proto/websocket/connection.h"

/* Answers the request, and tells whether the stream is now the endpoint's. A `join`, which may be
 * NULL, is made before the answer, so a client whose socket has opened is already a member. */
bool ws_handshake(const struct http_request *request, const struct ws_endpoint *endpoint,
		  const struct join_request *join);
