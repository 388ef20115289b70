/* The PROXY protocol, versions 1 and 2: the header in which a proxy names its client. */
#pragma once

#include "base/address.h"
#include "core/codec.h"

struct proxy_header {
	size_t len;
	bool names_client; /* not for LOCAL, UNKNOWN, or a client that has no IP address */
	struct endpoint client;
};

/* Reads the header at the start of `input`. Returns 0, -EAGAIN while more could complete it, or
 * -EBADMSG. No header is longer than 65,551 bytes. */
int proxy_parse(struct bytes input, struct proxy_header *header);

/* A listener's preamble. It never writes, since what follows it could be TLS. */
extern const struct codec proxy_codec;
