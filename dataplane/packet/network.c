#include "packet/network.h"

#include <stdlib.h>

void network_free(struct network *network)
{
	if (!network)
		return;
	free(network->station);
	routes_clear(&network->routes);
	free(network);
}

/* A hazard pointer. The worker names a network and then checks that it is still the latest; the
 * publisher replaces the latest and then looks at the names. So one of them sees the other. */
const struct network *network_hold(struct network_feed *feed, unsigned worker)
{
	const struct network *network;

	do {
		network = feed->latest;
		feed->held[worker] = network;
	} while (feed->latest != network);
	return network;
}

static void free_unheld(struct network_feed *feed)
{
	const struct network *held[WORKERS_MAX];
	unsigned kept = 0;

	/* Each is read once, so that no worker can keep two. */
	for (unsigned worker = 0; worker < WORKERS_MAX; worker++)
		held[worker] = feed->held[worker];
	for (unsigned i = 0; i < feed->retired_count; i++) {
		unsigned worker = 0;

		while (worker < WORKERS_MAX && held[worker] != feed->retired[i])
			worker++;
		if (worker < WORKERS_MAX)
			feed->retired[kept++] = feed->retired[i];
		else
			network_free(feed->retired[i]);
	}
	feed->retired_count = kept;
}

void network_publish(struct network_feed *feed, struct network *network)
{
	struct network *earlier = feed->latest;

	network->edition = earlier ? earlier->edition + 1 : 1;
	free_unheld(feed);
	feed->latest = network;
	if (earlier)
		feed->retired[feed->retired_count++] = earlier;
}

void network_feed_clear(struct network_feed *feed)
{
	while (feed->retired_count)
		network_free(feed->retired[--feed->retired_count]);
	network_free(feed->latest);
	feed->latest = NULL;
}
