#include "control/filter_guards.h"

#include <ifaddrs.h>
#include <stdlib.h>

static void add(struct guards *guards, const struct listener *listener, const struct ip *ip)
{
	struct guarded *added = &guards->items[guards->count];

	if (guards->count == GUARDS_MAX || ip_is_loopback(ip))
		return;
	*added = (struct guarded){
		.target.port = htons(listener->endpoint.port),
		.target.protocol = listener->kind == LISTENER_UDP ? PROTOCOL_UDP : PROTOCOL_TCP,
		.guard = listener->preamble ? GUARD_PROXIED : GUARD_DIRECT,
	};
	memcpy(added->target.address, ip, sizeof(*ip));
	guards->count++;
}

static void add_wildcard(struct guards *guards, const struct listener *listener,
			 const struct ifaddrs *host)
{
	int family = ip_is_v4(&listener->endpoint.ip) ? AF_INET : AF_INET6;

	for (; host; host = host->ifa_next) {
		struct endpoint address;

		if (!host->ifa_addr || host->ifa_addr->sa_family != family)
			continue;
		address = endpoint_from_socket((const void *)host->ifa_addr);
		add(guards, listener, &address.ip);
	}
}

struct guards *filter_guards_new(const struct hub *hub)
{
	struct guards *guards = malloc(sizeof(*guards) + GUARDS_MAX * sizeof(guards->items[0]));
	struct ifaddrs *host;

	if (!guards)
		return NULL;
	/* Without the list, wildcard listeners are guarded at their sockets. */
	if (getifaddrs(&host))
		host = NULL;
	guards->count = 0;
	listeners_for_each (i, hub->open_listeners) {
		const struct listener *listener = &hub->listeners[i];

		if (listener->kind == LISTENER_UNIX)
			continue;
		if (ip_is_wildcard(&listener->endpoint.ip))
			add_wildcard(guards, listener, host);
		else
			add(guards, listener, &listener->endpoint.ip);
	}
	freeifaddrs(host);
	guards_sort(guards);
	return guards;
}
