#include "proto/http/assets.h"

#include <inttypes.h>
#include <stdio.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "proto/http/response.h"

/* With Trusted Types and no policy, no script can turn a string into markup. */
#define SECURITY_POLICY \
	"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " \
	"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'self'; " \
	"require-trusted-types-for 'script'; trusted-types 'none'"

/* A proxy that compresses makes a tag weak. */
static bool client_has(const struct http_request *request, const char *weak_tag)
{
	return http_header_lists(request, "If-None-Match", weak_tag) ||
	       http_header_lists(request, "If-None-Match", weak_tag + strlen("W/")) ||
	       http_header_lists(request, "If-None-Match", "*");
}

void asset_send(const struct http_request *request, const struct asset *asset)
{
	struct bytes body = bytes_of(asset->start, (size_t)(asset->end - asset->start));
	char weak_tag[sizeof("W/\"0123456789abcdef\"")];
	struct http_response response;
	bool is_cached;

	/* Hashing costs about as much as the copy that follows, so no tag is kept. */
	snprintf(weak_tag, sizeof(weak_tag), "W/\"%016" PRIx64 "\"",
		 XXH3_64bits(body.data, body.len));
	is_cached = client_has(request, weak_tag);

	http_response_start(&response, request,
			    is_cached ? HTTP_STATUS_NOT_MODIFIED : HTTP_STATUS_OK);
	http_response_header(&response, "ETag", weak_tag + strlen("W/"));
	/* After an upgrade, a page must not mix its old files with new ones. */
	http_response_header(&response, "Cache-Control", "no-cache");
	http_response_header(&response, "Content-Security-Policy", SECURITY_POLICY);
	http_response_header(&response, "X-Content-Type-Options", "nosniff");
	if (is_cached)
		http_response_send_head(&response, NULL, 0);
	else
		http_response_send(&response, asset->type, body);
}
