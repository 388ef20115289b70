/* The URLs that name a listener: udp://, dtls:// or tcp://HOST:PORT, unix:/path and unix:@name. */
#pragma once

#include <netdb.h>
#include <sys/un.h>

#include "base/address.h"
#include "base/error.h"

#define URL_ADDRESSES_MAX 8

enum url_scheme {
	URL_UDP,
	URL_TCP,
	URL_UNIX,
	URL_DTLS,
};

struct url_address {
	union {
		union socket_address ip;
		struct sockaddr_un local;
	};
	socklen_t len;
};

struct url {
	enum url_scheme scheme;
	char host[NI_MAXHOST]; /* without brackets; empty for unix: */
	unsigned address_count; /* at least one */
	struct url_address addresses[URL_ADDRESSES_MAX]; /* in the order to try them */
};

static inline bool url_is_datagram(enum url_scheme scheme)
{
	return scheme == URL_UDP || scheme == URL_DTLS;
}

/* Blocks while it looks up a host that is not a numeric address. Returns 0, -EINVAL,
 * -EPROTONOSUPPORT, or -EHOSTUNREACH for a host that cannot be found. */
int url_resolve(struct url *url, const char *text, struct error *error);
