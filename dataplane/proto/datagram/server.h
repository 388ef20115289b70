/* Chat on datagrams, the server's end. docs/datagram-protocol.md specifies the wire. */
#pragma once

#include "core/datagram.h"

/* The datagram half of the chat service: see `struct service`. */
int datagram_chat_start(struct shard *shard, struct error *error);
void datagram_chat_stop(struct shard *shard);
void datagram_chat_receive(struct shard *shard, const struct datagram *datagram);
void datagram_chat_dismiss(struct shard *shard, uint64_t listeners);
