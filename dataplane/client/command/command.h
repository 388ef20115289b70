/* The subcommands of `yodel`, and what the command line asks of them. */
#pragma once

#include <stdbool.h>

#include "base/macros.h"
#include "client/yodel.h"

struct call {
	const char *url, *room;
	const char *name; /* or NULL */
	const char *token; /* or NULL */
	struct yodel_options dtls; /* only what concerns DTLS is set */
	bool uses_fec;
	uint64_t wait_ns; /* for a session, or for an echo */
	uint64_t count; /* 0 if it was not given */

	struct yodel_join_options join;
	bool shows_positions;

	struct yodel_publish_options publish;

	uint64_t interval_ns;
	uint64_t size_bytes;
};

#define PING_SIZE_MIN 8
#define PING_SIZE_MAX (32 * KIB)

/* Each returns the exit status. */
int sub_run(const struct call *call);
int pub_run(const struct call *call);
int chat_run(const struct call *call);
int ping_run(const struct call *call);
