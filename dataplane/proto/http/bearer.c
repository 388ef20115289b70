#include "proto/http/bearer.h"

#include "base/ascii.h"
#include "core/access.h"
#include "core/shard.h"
#include "proto/http/parser.h"
#include "proto/http/response.h"
#include "proto/http/trust.h"

/* A header of another scheme is for a proxy on the way. */
static enum refusal authenticate(const struct http_request *request)
{
	struct bytes credentials = http_header(request, "Authorization");
	uint8_t buffer[HTTP_TARGET_MAX];
	struct writer in_query = writer_over(buffer, sizeof(buffer));

	if (ascii_skip(&credentials, "Bearer "))
		return access_authenticate(http_session(request), ascii_trim(credentials));
	if (http_query(request, "token", &in_query) && in_query.len)
		return access_authenticate(http_session(request), writer_bytes(&in_query));
	return REFUSAL_NONE;
}

/* On a server with no keys, a token too can only be a proxy's. */
bool http_admit(const struct http_request *request)
{
	struct session *session = http_session(request);
	const struct listener *listener = &session->shard->hub->listeners[session->listener];
	bool admits_guest = listener_admits_anonymous(listener, http_is_local(request));

	/* A publish that continues a draft is not checked again. */
	if (admits_guest != session->may_use_rooms)
		publish_settle(session);
	session->may_use_rooms = admits_guest;
	return !shard_takes_tokens(session->shard) ||
	       !http_refuse(session, request->manner, authenticate(request));
}
