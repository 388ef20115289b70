/* The one connection to NATS, which returns by itself whenever it is lost. */
#pragma once

#include "cluster/link.h"

/* Sets `nats`, even if no server can be reached yet. Fails if one rejects this node. */
int connection_open(struct cluster *cluster, struct error *error);
/* Once it returns, libnats has no thread left. */
void connection_close(struct cluster *cluster);

/* Returns 0, or -EAGAIN and why there is no connection. Unlike libnats, which keeps its lock while
 * it dials, this never waits. */
int connection_check(struct cluster *cluster, struct error *error);
/* Those in cluster.nats, and those that they have told of. */
int connection_count_servers(struct cluster *cluster);
