/* A bypass, as a worker sees it: that worker's share of a device's queues.
 *
 * Threading: the control thread makes and releases a port. From worker_attach() until
 * worker_detach() returns, only the worker calls it.
 */
#pragma once

#include "core/datagram.h"
#include "core/shard.h"

struct port {
	const struct port_ops *ops;
	const int *fds; /* readable when poll() has work */
	unsigned fd_count;
	bool is_polled; /* some work comes unannounced, so an idle worker naps and never blocks */
};

struct port_ops {
	/* On the worker's thread, before any other call and after the last. */
	void (*enter)(struct port *port, struct shard *shard);
	void (*leave)(struct port *port);
	/* Gives a burst from each queue to datagram_received(). Returns whether there was any. */
	bool (*poll)(struct port *port);
	/* Queues a copy of a datagram. Returns false to have the socket path send it instead. */
	bool (*send)(struct port *port, const struct flow *flow, struct bytes head,
		     struct bytes body);
	/* The end of a turn: transmits what was queued. Returns whether some still waits to go. */
	bool (*flush)(struct port *port);
	struct ring_depths (*depths)(struct port *port);
	/* Optional: before the worker sleeps. Returns false if poll() has work already. */
	bool (*rest)(struct port *port);
};
