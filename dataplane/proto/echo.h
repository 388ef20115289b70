/* Echo, as in RFC 862, on streams and on datagrams. */
#pragma once

#include "core/codec.h"
#include "core/datagram.h"

extern const struct codec echo_codec;

void echo_receive(struct shard *shard, const struct datagram *datagram);
