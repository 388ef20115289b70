/* Echo on TCP and Unix sockets. */
#include "tests/bench/stream.h"

const struct dialect bare_dialect = { .trailer = "" };

const struct protocol stream_echo = {
	.workload = WORKLOAD_ECHO,
	.schemes = { "tcp", "tls", "unix" },
	.dialect = &bare_dialect,
	STREAM_PROTOCOL,
};
