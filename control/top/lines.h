/* `top` for a pipe or a file: a line for each interval. */
#pragma once

#include "control/top/watch.h"

struct lines_options {
	uint64_t count; /* 0 for no end */
	const char *latency_kind;
	bool wants_json;
};

/* Fails if the daemon did not answer in the last interval. */
int lines_run(struct watch *watch, const struct lines_options *options, struct error *error);
