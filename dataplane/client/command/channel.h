/* A blocking connection to a listener of any kind, with DTLS if its URL says so. */
#pragma once

#include "client/command/command.h"
#include "client/tunnel.h"

struct channel {
	int fd;
	bool is_stream;
	struct tunnel tunnel;
	uint8_t datagram[DTLS_PAYLOAD_MAX + DTLS_OVERHEAD_BYTES];
};

/* `channel` is zeroed. -EINVAL and -EPROTONOSUPPORT mean that the call is wrong. */
int channel_open(struct channel *channel, const struct call *call, struct error *error);
void channel_close(struct channel *channel);

/* Returns 0 or a negative errno. */
int channel_send(struct channel *channel, struct bytes bytes);
/* Reads one datagram, or some of a stream. Returns its length, -ETIMEDOUT, -EINTR, -ECONNRESET at
 * the end, or another negative errno. */
ssize_t channel_receive(struct channel *channel, uint8_t *buffer, size_t size,
			uint64_t deadline_ns);
