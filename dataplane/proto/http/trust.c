#include "proto/http/trust.h"

#include "base/ascii.h"
#include "core/shard.h"

static const char *const forwarding_headers[] = {
	"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-IP", "Via",
};

static const struct settings *settings_of(const struct http_request *request)
{
	return http_session(request)->shard->settings;
}

/* The scheme is not compared, since a proxy may have ended TLS. A page cannot set
 * X-Forwarded-Host without a preflight, which a foreign one fails. */
static bool is_own_origin(const struct http_request *request, struct bytes origin)
{
	struct bytes forwarded = http_header(request, "X-Forwarded-Host");

	if (!ascii_skip(&origin, "http://") && !ascii_skip(&origin, "https://"))
		return false;
	return origin.len && (ascii_equal(origin, request->host) ||
			      ascii_equal(origin, ascii_trim(ascii_split(&forwarded, ','))));
}

void http_judge_origin(struct http_request *request)
{
	const struct origin_list *listed = &settings_of(request)->origins;
	struct bytes origin = http_header(request, "Origin");

	if (!origin.data)
		return;
	for (unsigned i = 0; i < listed->count; i++) {
		if (ascii_is(listed->items[i], "*") || ascii_equal(listed->items[i], origin)) {
			request->origin = HTTP_ORIGIN_LISTED;
			request->manner.origin = (uint8_t)(i + 1);
			return;
		}
	}
	request->origin = is_own_origin(request, origin) ? HTTP_ORIGIN_OWN : HTTP_ORIGIN_FOREIGN;
}

static struct bytes without_port(struct bytes host)
{
	return ascii_split(&host, ascii_skip(&host, "[") ? ']' : ':');
}

static bool parse_ip(struct bytes text, struct ip *ip)
{
	char copy[INET6_ADDRSTRLEN];

	return ascii_copy(copy, sizeof(copy), text) && ip_parse(copy, ip) == 0;
}

static bool is_loopback_name(struct bytes name)
{
	struct bytes zone = bytes_of_text(".localhost");
	struct ip ip;

	if (parse_ip(name, &ip))
		return ip_is_loopback(&ip);
	return ascii_is(name, "localhost") ||
	       (name.len > zone.len && ascii_equal(bytes_after(name, name.len - zone.len), zone));
}

struct bytes http_host_name(const struct http_request *request)
{
	return without_port(request->host);
}

bool http_host_is_fixed(const struct http_request *request)
{
	struct bytes name = http_host_name(request);
	struct ip ip;

	return !request->host.data || parse_ip(name, &ip) || is_loopback_name(name);
}

bool http_is_local(const struct http_request *request)
{
	if (!http_session(request)->is_local || request->origin == HTTP_ORIGIN_FOREIGN)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(forwarding_headers); i++)
		if (http_header(request, forwarding_headers[i]).data)
			return false;
	return !request->host.data || is_loopback_name(without_port(request->host));
}

/* Going from the farthest hop to the nearest, each one that is not trusted voids all before it.
 * What is not an address voids them too, and leaves the next hop as the client. */
struct ip http_client_address(const struct http_request *request)
{
	const struct prefix_list *trusted = &settings_of(request)->trusted_proxies;
	struct ip peer = request->stream->client.ip, client = peer, hop;
	bool is_known = false;
	unsigned index = 0;
	struct bytes hops;

	if (!prefix_list_contains(trusted, &peer))
		return peer;
	while ((hops = http_header_next(request, "X-Forwarded-For", &index)).data) {
		while (hops.len) {
			struct bytes text = ascii_trim(ascii_split(&hops, ','));
			bool is_address =
				parse_ip(text, &hop) || parse_ip(without_port(text), &hop);

			if (is_address && (!is_known || !prefix_list_contains(trusted, &hop)))
				client = hop;
			is_known = is_address;
		}
	}
	return is_known ? client : peer;
}
