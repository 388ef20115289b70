#include "client/url.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

/* What follows `prefix` in `text`, or NULL if it does not start so. */
static const char *after_prefix(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static int resolve_path(struct url *url, const char *path, struct error *error)
{
	struct url_address *address = &url->addresses[url->address_count++];
	size_t len = strlen(path);

	if (len == 0 || len >= sizeof(address->local.sun_path))
		return error_set(error, -EINVAL, "a socket's path is 1 to %zu bytes",
				 sizeof(address->local.sun_path) - 1);
	address->local.sun_family = AF_UNIX;
	memcpy(address->local.sun_path, path, len);
	if (path[0] == '@')
		address->local.sun_path[0] = '\0';
	address->len = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + len);
	return 0;
}

static bool is_port(const char *text)
{
	unsigned long port = strtoul(text, NULL, 10);

	return text[strspn(text, "0123456789")] == '\0' && port >= 1 && port <= UINT16_MAX;
}

/* Copies the host, without its brackets, and returns the port, or NULL if either is malformed. */
static const char *split_authority(const char *text, char host[NI_MAXHOST])
{
	const char *separator = text[0] == '[' ? "]:" : ":";
	const char *start = text + (text[0] == '[');
	const char *end = strstr(start, separator);

	if (!end || end == start || end - start >= NI_MAXHOST || !is_port(end + strlen(separator)))
		return NULL;
	snprintf(host, NI_MAXHOST, "%.*s", (int)(end - start), start);
	return end + strlen(separator);
}

static void add_addresses(struct url *url, const struct addrinfo *found, int family)
{
	for (; found && url->address_count < URL_ADDRESSES_MAX; found = found->ai_next) {
		struct url_address *address = &url->addresses[url->address_count];

		if (found->ai_family != family)
			continue;
		memcpy(&address->ip, found->ai_addr, found->ai_addrlen);
		address->len = found->ai_addrlen;
		url->address_count++;
	}
}

static int resolve_host(struct url *url, const char *authority, struct error *error)
{
	const struct addrinfo hints = { .ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_DGRAM };
	const char *port = split_authority(authority, url->host);
	struct addrinfo *found;
	int failure;

	if (!port)
		return error_set(error, -EINVAL,
				 "expected a host and a port, as in 127.0.0.1:9002 or [::1]:9002");
	failure = getaddrinfo(url->host, port, &hints, &found);
	if (failure)
		return error_set(error, -EHOSTUNREACH, "cannot find the host: %s",
				 gai_strerror(failure));
	/* IPv4 first, since "localhost" has both, and a server listens on 127.0.0.1 by default. */
	add_addresses(url, found, AF_INET);
	add_addresses(url, found, AF_INET6);
	freeaddrinfo(found);
	return 0;
}

int url_resolve(struct url *url, const char *text, struct error *error)
{
	static const char *const prefixes[] = {
		[URL_UDP] = "udp://",
		[URL_TCP] = "tcp://",
		[URL_UNIX] = "unix:",
		[URL_DTLS] = "dtls://",
	};

	for (enum url_scheme scheme = 0; scheme < ARRAY_SIZE(prefixes); scheme++) {
		const char *rest = after_prefix(text, prefixes[scheme]);

		if (!rest)
			continue;
		*url = (struct url){ .scheme = scheme };
		return (scheme == URL_UNIX ? resolve_path : resolve_host)(url, rest, error);
	}
	if (strstr(text, "://"))
		return error_set(
			error, -EPROTONOSUPPORT,
			"this client does not speak %.*s://; use a udp:// or dtls:// listener",
			(int)strcspn(text, ":"), text);
	return error_set(error, -EINVAL, "expected a URL, such as udp://127.0.0.1:9002");
}
