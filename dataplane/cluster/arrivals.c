#include "cluster/arrivals.h"

#include <stdlib.h>

#include "base/clock.h"
#include "cluster/link.h"

#define ARRIVALS_BYTES_MAX (64 * MIB)
/* About what libnats keeps for a message besides its data. */
#define OVERHEAD_BYTES 512

bool arrivals_add(struct arrivals *arrivals, natsMsg *message)
{
	struct arrival *arrival =
		arrivals->bytes < ARRIVALS_BYTES_MAX ? malloc(sizeof(*arrival)) : NULL;

	if (!arrival) {
		natsMsg_Destroy(message);
		return false;
	}
	*arrival = (struct arrival){
		.message = message,
		.came_ns = clock_now_ns(),
		.cost = (size_t)natsMsg_GetDataLength(message) + OVERHEAD_BYTES,
	};
	arrivals->bytes += arrival->cost;
	arrivals->count++;
	inbox_post(&arrivals->inbox, &arrival->letter);
	return true;
}

/* What is dropped is still in the stream, and the follower fetches it from there. */
void arrivals_receive(natsConnection *nats UNUSED, natsSubscription *subscription UNUSED,
		      natsMsg *message, void *closure)
{
	struct cluster *cluster = closure;

	if (arrivals_add(&cluster->arrivals, message)) {
		cluster_count(cluster, cluster_records_received, 1);
	} else {
		cluster->interruptions++;
		cluster_count(cluster, drop_cluster_backlog, 1);
	}
	desk_ring(&cluster->desks[DESK_FOLLOWER]);
}

struct arrival *arrivals_first(struct arrivals *arrivals)
{
	if (!arrivals->taken.first)
		inbox_move_to(&arrivals->inbox, &arrivals->taken);
	if (!arrivals->taken.first)
		return NULL;
	return container_of(arrivals->taken.first, struct arrival, letter);
}

void arrivals_drop_first(struct arrivals *arrivals)
{
	struct arrival *arrival =
		container_of(letter_queue_pop(&arrivals->taken), struct arrival, letter);

	arrivals->bytes -= arrival->cost;
	arrivals->count--;
	natsMsg_Destroy(arrival->message);
	free(arrival);
}

void arrivals_drop_all(struct arrivals *arrivals)
{
	while (arrivals_first(arrivals))
		arrivals_drop_first(arrivals);
}
