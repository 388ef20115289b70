/* What the link's threads share.
 *
 * Threading: any of them may use the connection, the counters and the atomic fields. The rest does
 * not change once they run.
 */
#pragma once

#include <nats/nats.h>
#include <semaphore.h>

#include "base/error.h"
#include "cluster/arrivals.h"
#include "cluster/cluster.h"
#include "cluster/desk.h"
#include "core/hub.h"

/* How long one request to JetStream may take before it is tried again. */
#define REQUEST_PATIENCE_NS NS_PER_S
/* The pause before that, after a failure that came at once. */
#define RETRY_PAUSE_NS (100 * NS_PER_MS)

/* For the operator. */
struct health {
	pthread_mutex_t lock;
	struct server_text server;
	struct error absence; /* why there is no connection, when there is none */
	struct error trouble; /* as last noted */
	bool is_known; /* something was noted */
};

struct cluster {
	struct uplink uplink;
	const struct cluster_options *options;
	struct hub *hub;
	/* It connects and reconnects by itself. One thread runs all its subscriptions' callbacks,
	 * in the order that their messages came, so none of them may block. */
	natsConnection *nats;

	/* Of positions. It is 0 while the streams cannot be used, and the follower sets it. */
	_Atomic uint64_t epoch;
	/* Counts each time that messages may have been dropped on their way to this node. */
	_Atomic uint64_t interruptions;
	/* While it is false, a call on `nats` can wait a second or so for a lock. */
	_Atomic bool is_connected;
	_Atomic bool is_stopping;
	_Atomic bool has_writer_left; /* after which it passes the values desk no more errands */

	/* The follower's, for the operator. */
	_Atomic uint64_t lag_records; /* in the stream, and not yet looked at */
	_Atomic uint64_t lag_ns; /* how long the oldest record that waits on this node has waited */
	_Atomic uint64_t subscriptions;
	_Atomic uint64_t nodes; /* the presence desk's: see presence_live_nodes() */
	_Atomic uint64_t round_trip_ns;
	struct health health;
	_Atomic uint64_t
		judged_payload; /* the last max_payload met, so that each is warned of once */

	struct arrivals arrivals, presence_arrivals;
	_Atomic uint64_t counters[LINK_COUNTERS];
	struct desk desks[DESK_COUNT];
	unsigned desks_running;
	struct cluster_host host;
	sem_t callbacks_done; /* for closing the connection */
};

/* Puts a letter in a worker's inbox. Follow a run of them with cluster_wake_workers(). */
void cluster_post(struct cluster *cluster, unsigned worker, struct letter *letter);
/* `workers` has a bit for each. It is safe while there are none, as in an upgrade. */
void cluster_wake_workers(struct cluster *cluster, uint64_t workers);

/* The follower says how its last look at the streams went: `trouble` is NULL if all is well. A
 * change is logged, and `yodelctl status` shows it. */
void cluster_note_health(struct cluster *cluster, const struct error *trouble);

#define cluster_count(cluster, name, amount) \
	atomic_fetch_add_explicit(&(cluster)->counters[LINK_##name], amount, memory_order_relaxed)

/* Each desk's thread. It returns once `is_stopping` is set and it has sent its errands home. */
void writer_run(struct desk *desk);
void follower_run(struct desk *desk);
void archivist_run(struct desk *desk);
void values_run(struct desk *desk);
void presence_run(struct desk *desk);
