/* The link to a cluster, as the daemon sees it. docs/cluster.md describes what it does.
 *
 * Threading: only the control thread calls these.
 * Ownership: it borrows its options, and must be made before the hub and freed after it.
 */
#pragma once

#include "base/counters.h"
#include "base/error.h"
#include "cluster/options.h"
#include "core/hub.h"

struct cluster;

enum link_counter {
#define X(name, help) LINK_##name,
	CLUSTER_LINK_COUNTERS(X)
#undef X
	LINK_COUNTERS
};

struct server_text {
	char text[320];
};

struct cluster_status {
	bool is_up; /* shared rooms are served */
	struct server_text server; /* with no secret; empty while there is no connection */
	struct error trouble; /* empty while it is up */
	uint64_t nodes, lag_records, lag_ns, subscriptions;
	uint64_t round_trip_ns; /* of the latest question to the stream's leader */
	uint64_t counters[LINK_COUNTERS];
};

/* What the link needs of the daemon. */
struct cluster_host {
	struct hub *hub;
	uint64_t message_bytes; /* limits.message */
	/* Any thread may call it, with a bit for each worker, even while there are none. */
	void (*wake_workers)(void *context, uint64_t workers);
	void *context;
	/* Every thread of the link's descends from one that has called it; or NULL. */
	int (*confine)(struct error *error);
};

/* Starts no thread. */
int cluster_new(const struct cluster_options *options, unsigned worker_count, struct cluster **made,
		struct error *error);
/* For the hub's setup. It gives NULL for NULL. */
struct uplink *cluster_uplink(struct cluster *cluster);

/* Fails if NATS rejects this node, or if its streams are set up otherwise. It waits a few seconds
 * at most for the link to be up, which otherwise comes up by itself. */
int cluster_start(struct cluster *cluster, const struct cluster_host *host, struct error *error);
/* Once the workers have stopped. Both are harmless on NULL, and after a start that failed. */
void cluster_stop(struct cluster *cluster);
void cluster_free(struct cluster *cluster);

struct cluster_status cluster_status(struct cluster *cluster);
