/* The network as the kernel saw it at one moment, and the feed that takes each new copy to the
 * workers with no lock.
 *
 * Threading: one thread publishes, and each worker reads under its own index. A network never
 * changes once it is published.
 * Ownership: the feed owns what is published, and frees it once it is neither the latest nor held.
 */
#pragma once

#include "core/hub.h"
#include "packet/routes.h"
#include "packet/station.h"

struct network {
	uint64_t edition; /* set on publishing: 1, 2, 3... */
	struct station *station;
	struct routes routes;
};

/* Zeroed, it is ready for its first network. */
struct network_feed {
	_Atomic(struct network *) latest;
	_Atomic(const struct network *) held[WORKERS_MAX];
	/* The network before the latest, and those that workers still held at that time. */
	struct network *retired[WORKERS_MAX + 1];
	unsigned retired_count;
};

/* Frees it with its station and routes. Accepts NULL. */
void network_free(struct network *network);

/* The network that this replaces stays valid for the publisher until its next call. */
void network_publish(struct network_feed *feed, struct network *network);
/* Frees every network, once no worker reads. */
void network_feed_clear(struct network_feed *feed);

static inline bool network_is_latest(const struct network_feed *feed, const struct network *network)
{
	return atomic_load_explicit(&feed->latest, memory_order_relaxed) == network;
}

/* The latest, which stays valid until this worker's next call, however long it sleeps. */
const struct network *network_hold(struct network_feed *feed, unsigned worker);
