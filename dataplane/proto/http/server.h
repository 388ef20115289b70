/* HTTP/1.1 on a stream, for any table of routes: the parts of a service's codec.
 *
 * A request that arrives whole is parsed where it lies. Only while one is unfinished does the
 * stream's `codec_memory` hold a parser.
 */
#pragma once

#include "proto/http/router.h"

/* For the codec's input(). Set `times_requests` too. */
size_t http_serve(const struct http_route *routes, struct stream *stream, struct bytes input,
		  bool at_end);
void http_turn_away(const char *cause, struct writer *out);
void http_farewell(struct session *session, enum close_reason reason);
