/* The [cluster] section's texts, checked and made into the link's options. */
#pragma once

#include "base/error.h"
#include "cluster/options.h"

struct cluster_config {
	struct cluster_options options; /* which point into the rest */
	const char *nats, *rooms;
	char *urls; /* a copy of `nats`, cut up; its owner frees it */
	struct bytes globs[CLUSTER_GLOBS_MAX];
	char host[CLUSTER_NAME_MAX + 1];
};

/* A failure gives the name of the key that is at fault, and never quotes a URL. */
int cluster_config_resolve(struct cluster_config *config, const char **key, struct error *error);
