/* JetStream's answer to a request that changes a stream. */
#pragma once

#include "base/bytes.h"

enum ack_kind {
	ACK_UNCLEAR, /* it may have been done, or may yet be */
	ACK_DONE,
	ACK_DUPLICATE, /* its id belongs to the message at `sequence` */
	/* After the rest, it is certain that nothing was done. */
	ACK_UNHEARD, /* the stream has no leader, or is not there */
	ACK_CONFLICT, /* the stream is no longer as the request expected */
	ACK_TOO_LARGE,
	ACK_FULL,
};

struct ack {
	enum ack_kind kind;
	uint64_t sequence; /* 0 unless a message is stored */
	char reason[80]; /* of an error, in JetStream's words */
};

struct ack ack_parse(struct bytes json);
