/* The packet layer as a worker's port: datagrams on one side, a device's queues on the other. */
#pragma once

#include "packet/queue.h"
#include "packet/station.h"
#include "worker/port.h"

#define PORT_QUEUES_MAX 256

/* Borrows the station and from 1 to PORT_QUEUES_MAX queues. NULL when out of memory. */
struct port *packet_port_new(const struct station *station, struct queue *const *queues,
			     unsigned queue_count);
/* Accepts NULL. */
void packet_port_free(struct port *port);
