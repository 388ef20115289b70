/* What the operator is shown of the cluster's link. */
#pragma once

#include <jansson.h>

struct daemon;

/* For the status: null without a cluster. */
json_t *describe_cluster(const struct daemon *daemon);
/* For the stats: all 0 without a cluster. */
void add_cluster_counters(json_t *stats, const struct daemon *daemon);
/* For the admin service. */
void post_cluster_figures(struct daemon *daemon);
