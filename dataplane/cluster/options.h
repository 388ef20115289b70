/* The [cluster] section. docs/configuration.md describes each key. */
#pragma once

#include "base/bytes.h"

#define CLUSTER_STREAM_MAX 32
#define CLUSTER_NAME_MAX 64
#define CLUSTER_SERVERS_MAX 32
#define CLUSTER_GLOBS_MAX 64

struct cluster_options {
	const char *urls[CLUSTER_SERVERS_MAX]; /* cluster.nats, which may hold secrets */
	unsigned url_count; /* 0 for no cluster */
	const struct bytes *globs; /* cluster.rooms */
	unsigned glob_count;
	const char *stream; /* also the first token of every subject */
	const char *name;
	uint64_t wait_ns; /* the longest that an errand is out */
	uint64_t queue_bytes;

	/* For streams that this node makes. */
	uint64_t replicas; /* 0 is auto */
	uint64_t retention_ns, storage_bytes, last_storage_bytes;

	/* Files, each empty for none. */
	const char *credentials, *ca, *cert, *key;
	bool needs_tls;
};
