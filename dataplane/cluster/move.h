/* Leaving a NATS server that is cut off from its peers. It answers pings, so libnats would stay. */
#pragma once

#include "cluster/link.h"

/* Those in cluster.nats, and those that they have told of. */
int move_count_servers(struct cluster *cluster);

/* Call it after each survey, with `*unanswered_since_ns` at 0 the first time. */
void move_if_stranded(struct cluster *cluster, bool was_answered, uint64_t *unanswered_since_ns);
