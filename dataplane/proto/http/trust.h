/* Whom a request comes from. A proxy sends many clients' requests down one connection, so each is
 * judged by itself. */
#pragma once

#include "proto/http/request.h"

/* Sets the request's `origin`, and that of its manner. */
void http_judge_origin(struct http_request *request);

/* Whether the request comes from this host: not through a proxy, nor from a foreign page, nor by
 * a name that someone else's DNS could point here. */
bool http_is_local(const struct http_request *request);

/* The Host header, without its port. */
struct bytes http_host_name(const struct http_request *request);
/* Whether that is an address or a loopback name, which nobody's DNS can point elsewhere. */
bool http_host_is_fixed(const struct http_request *request);

/* The peer, unless that is in http.trusted_proxies: then the nearest address in X-Forwarded-For
 * that is not. A client can forge only what lies beyond that one. */
struct ip http_client_address(const struct http_request *request);
