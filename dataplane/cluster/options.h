/* The [cluster] section. docs/configuration.md describes each key. */
#pragma once

#include "base/bytes.h"

#define CLUSTER_STREAM_MAX 32

struct cluster_options {
	const char *urls; /* cluster.nats; empty for no cluster */
	const struct bytes *globs; /* cluster.rooms */
	unsigned glob_count;
	const char *stream; /* also the first token of every subject */
	uint64_t wait_ns; /* the longest that an errand is out */
	uint64_t queue_bytes;
};
