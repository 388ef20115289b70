/* The packet layer as a worker's port: datagrams on one side, a device's queues on the other. */
#pragma once

#include "packet/network.h"
#include "packet/queue.h"
#include "worker/port.h"

#define PORT_QUEUES_MAX 256

/* Both borrow their arguments, with from 1 to PORT_QUEUES_MAX queues, and give NULL when out of
 * memory. This one has no routes, so it answers each flow at the MAC that it last came from. */
struct port *packet_port_new(const struct station *station, struct queue *const *queues,
			     unsigned queue_count);
/* This one takes its station and its next hops from the latest network, which must exist. */
struct port *packet_port_new_routed(struct network_feed *feed, struct queue *const *queues,
				    unsigned queue_count);
/* For a port with no routes, on its worker's thread. */
void packet_port_set_station(struct port *port, const struct station *station);
/* Accepts NULL. */
void packet_port_free(struct port *port);
