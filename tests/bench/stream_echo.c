/* Echo on TCP and Unix sockets. */
#include "tests/bench/stream.h"

static const struct dialect bare = { .trailer = "" };

const struct protocol stream_echo = {
	.workload = WORKLOAD_ECHO,
	.schemes = { "tcp", "tls", "unix" },
	.dialect = &bare,
	STREAM_PROTOCOL,
};
