#include "control/config/listeners.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/units.h"
#include "control/config/keys.h"
#include "control/config/text.h"
#include "proto/datagram/wire.h"
#include "proto/proxy.h"
#include "tls/dtls_pipe.h"

static const struct scheme {
	const char *prefix;
	enum listener_kind kind;
	bool is_secure;
} schemes[] = {
	{ "tcp://", LISTENER_TCP, false }, { "tls://", LISTENER_TCP, true },
	{ "udp://", LISTENER_UDP, false }, { "dtls://", LISTENER_UDP, true },
	{ "unix:", LISTENER_UNIX, false },
};

static bool starts_with(const char *text, const char *prefix)
{
	return strncasecmp(text, prefix, strlen(prefix)) == 0;
}

static int parse_host(char *host, struct ip *ip)
{
	size_t len = strlen(host);

	if (host[0] != '[' || host[len - 1] != ']')
		return strchr(host, ':') ? -EINVAL : ip_parse(host, ip);
	host[len - 1] = '\0';
	return ip_parse(host + 1, ip);
}

static int parse_endpoint(char *text, struct endpoint *endpoint, struct error *error)
{
	char *colon = strrchr(text, ':');
	uint64_t port;

	if (!colon || units_parse_count(colon + 1, &port) || port == 0 || port > UINT16_MAX)
		return error_set(error, -EINVAL, "the address must end in a port from 1 to 65535");
	*colon = '\0';
	endpoint->port = (uint16_t)port;
	if (parse_host(text, &endpoint->ip))
		return error_set(error, -EINVAL,
				 "the host must be a numeric address, such as 127.0.0.1 or [::1], "
				 "or 0.0.0.0 or [::] for all");
	if (!ip_is_wildcard(&endpoint->ip) && !ip_is_unicast(&endpoint->ip))
		return error_set(
			error, -EINVAL,
			"a multicast or broadcast address cannot answer; use the host's own");
	return 0;
}

static int parse_path(const char *text, struct listener *listener, struct error *error)
{
	static const struct value_form path_form = { .type = VALUE_SOCKET };

	if (!*text)
		return error_set(error, -EINVAL,
				 "the path is missing; write unix:/path or unix:@name");
	return value_parse(&path_form, text, &listener->path, error);
}

static int parse_address(char *text, struct listener *listener, struct error *error)
{
	for (const struct scheme *scheme = schemes; scheme < schemes + ARRAY_SIZE(schemes);
	     scheme++) {
		if (!starts_with(text, scheme->prefix))
			continue;
		text += strlen(scheme->prefix);
		listener->kind = scheme->kind;
		listener->is_secure = scheme->is_secure;
		if (scheme->is_secure && scheme->kind == LISTENER_UDP)
			listener->layer_bytes = DTLS_OVERHEAD_BYTES;
		return scheme->kind == LISTENER_UNIX
			       ? parse_path(text, listener, error)
			       : parse_endpoint(text, &listener->endpoint, error);
	}
	return error_set(error, -EINVAL,
			 "a listener is tcp://HOST:PORT, tls://HOST:PORT, udp://HOST:PORT, "
			 "dtls://HOST:PORT, unix:/path or unix:@name");
}

static int parse_file_mode(const char *text, int *mode, struct error *error)
{
	unsigned long number = strtoul(text, NULL, 8);

	if (text[strspn(text, "01234567")] || number > ACCESSPERMS)
		return error_set(error, -EINVAL, "mode must be octal permissions, such as 0660");
	*mode = (int)number;
	return 0;
}

static int parse_proxy(const char *text, struct listener *listener, struct error *error)
{
	static const struct value_form switch_form = { .type = VALUE_SWITCH };
	bool is_on;
	int status = value_parse(&switch_form, text, &is_on, error);

	if (status || !is_on)
		return status;
	if (listener->kind == LISTENER_UDP)
		return error_set(error, -EINVAL, "only a stream has a PROXY header; remove proxy");
	listener->preamble = &proxy_codec;
	return 0;
}

static int parse_option(const char *name, const char *value, struct listener *listener,
			struct error *error)
{
	static const struct value_form group_form = { .type = VALUE_GROUP };
	bool is_mode = strcasecmp(name, "mode") == 0;

	if (strcasecmp(name, "anonymous") == 0)
		return value_parse(&anonymous_form, value, &listener->anonymous, error);
	if (strcasecmp(name, "proxy") == 0)
		return parse_proxy(value, listener, error);
	if (!is_mode && strcasecmp(name, "group") != 0)
		return error_set(
			error, -EINVAL,
			"unknown option '%.60s'; there are anonymous, proxy, mode and group", name);
	if (listener->kind != LISTENER_UNIX || listener->path[0] == '@')
		return error_set(error, -EINVAL, "only a socket file has a %s; remove it", name);
	return is_mode ? parse_file_mode(value, &listener->file_mode, error)
		       : value_parse(&group_form, value, &listener->file_group, error);
}

static bool query_has(const char *query, const char *name)
{
	for (; query; query = strchr(query, '&')) {
		query += *query == '&';
		if (starts_with(query, name) && query[strlen(name)] == '=')
			return true;
	}
	return false;
}

static int parse_query(char *query, struct listener *listener, struct error *error)
{
	int status = 0;

	while (query && status == 0) {
		char *value = strsep(&query, "&"), *name = strsep(&value, "=");

		if (!value || !*value)
			return error_set(error, -EINVAL, "write options as ?NAME=VALUE&NAME=VALUE");
		if (query_has(query, name))
			return error_set(error, -EINVAL, "%.60s is given twice; keep only one",
					 name);
		status = parse_option(name, value, listener, error);
	}
	return status;
}

bool listeners_overlap(const struct listener *a, const struct listener *b)
{
	const struct ip *a_ip = &a->endpoint.ip, *b_ip = &b->endpoint.ip;

	if (a->kind != b->kind)
		return false;
	if (a->kind == LISTENER_UNIX)
		return strcmp(a->path, b->path) == 0;
	return a->endpoint.port == b->endpoint.port && ip_is_v4(a_ip) == ip_is_v4(b_ip) &&
	       (ip_equal(a_ip, b_ip) || ip_is_wildcard(a_ip) || ip_is_wildcard(b_ip));
}

static int check_place(const struct config *config, const struct listener *listener,
		       struct error *error)
{
	for (const struct listener *other = config->listeners; other < listener; other++)
		if (listeners_overlap(other, listener))
			return error_set(error, -EADDRINUSE,
					 "it overlaps %.120s of listen.%s; give each an address of "
					 "its own",
					 other->url, other->service->name);
	if (listener->kind == LISTENER_UNIX && strcmp(listener->path, config->control_path) == 0)
		return error_set(error, -EADDRINUSE,
				 "server.control has that path; choose another");
	if (listener->kind == LISTENER_UDP && !listener->service->receive)
		return error_set(error, -EINVAL,
				 "%s is not served on datagrams; use tcp://, tls:// or unix:",
				 listener->service->name);
	if (listener->is_secure && !config->credentials)
		return error_set(error, -EINVAL,
				 "it needs a certificate; set tls.cert and tls.key");
	if (listener->service->id == SERVICE_CHAT &&
	    config->settings.datagram_bytes - listener->layer_bytes < WIRE_DATAGRAM_MIN)
		return error_set(error, -EINVAL, "DTLS needs a datagram.size of at least %d",
				 WIRE_DATAGRAM_MIN + listener->layer_bytes);
	if (listener->kind == LISTENER_TCP && listener->address_is_foreign &&
	    !bypass_has_exception(&config->bypass))
		return error_set(error, -EINVAL,
				 "TCP stays in the kernel, which does not have dpdk.address; use "
				 "udp:// there, or set dpdk.exception = tap");
	return 0;
}

/* `text` is a copy of the URL, to cut up. */
static int parse_url(const struct config *config, char *text, struct listener *listener,
		     struct error *error)
{
	int status = parse_address(strsep(&text, "?"), listener, error);

	if (status == 0)
		status = parse_query(text, listener, error);
	if (status)
		return status;
	if (listener->anonymous == (enum anonymous)ANONYMOUS_AUTO)
		listener->anonymous = config->anonymous;
	if (listener->kind != LISTENER_UNIX)
		listener->address_is_foreign =
			bypass_address_is_foreign(&config->bypass, &listener->endpoint.ip);
	return check_place(config, listener, error);
}

static int add_listener(struct config *config, enum service_id service, struct bytes url,
			struct error *error)
{
	struct listener *listener = &config->listeners[config->listener_count];
	char *copies; /* one for messages, and one for the parts */
	int status;

	if (config->listener_count == LISTENERS_MAX)
		return error_set(error, -E2BIG,
				 "%.*s: more than %d listeners; use a wildcard address",
				 (int)MIN(url.len, 120), url.data, LISTENERS_MAX);
	copies = calloc(2, url.len + 1);
	if (!copies)
		return error_set(error, -ENOMEM, "out of memory");
	bytes_copy(bytes_copy(copies, url) + 1, url);
	*listener = (struct listener){
		.index = config->listener_count++,
		.url = copies,
		.service = &services[service],
		.anonymous = config->anonymous,
		.file_mode = -1,
		.file_group = -1,
	};
	status = parse_url(config, copies + url.len + 1, listener, error);
	return status ? error_set(error, status, "%.120s: %s", listener->url, error->text) : 0;
}

int listeners_add(struct config *config, enum service_id service, struct error *error)
{
	const char *rest = config->listen_urls[service];
	int status = 0;

	while (status == 0 && *(rest += strspn(rest, BLANKS))) {
		struct bytes url = bytes_of(rest, strcspn(rest, BLANKS));

		if (memchr(url.data, ',', url.len))
			return error_set(error, -EINVAL, "put only spaces between URLs, no commas");
		status = add_listener(config, service, url, error);
		rest += url.len;
	}
	return status;
}

void listeners_release(struct config *config)
{
	while (config->listener_count)
		free((char *)config->listeners[--config->listener_count].url);
}
