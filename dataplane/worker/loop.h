/* One worker's loop: a turn takes input from its port and its engine, lets the core run it to
 * completion, and sends the results. Between turns it spins, or sleeps until something happens.
 *
 * Threading: all but loop_init(), loop_destroy() and loop_wake() run on the worker's own thread.
 */
#pragma once

#include "worker/worker.h"

enum activity {
	ACTIVITY_SPINNING,
	ACTIVITY_WORKING,
	ACTIVITY_SLEEPING,
};

struct loop {
	struct shard *shard;
	struct engine *engine;
	struct port *port; /* NULL without a bypass */
	struct outlet outlet;
	struct loop *const *peers; /* every worker's loop, by index */
	uint64_t spin_ns; /* how long to keep polling after work */
	uint64_t worked_ns;
	uint64_t read_ns; /* when it last read the clock */
	enum activity activity; /* since then */
	struct timer pulse; /* takes the shard's vitals */
	bool is_held; /* it takes no turn yet */
	bool port_is_behind; /* it has frames that it could not transmit yet */
	int doorbell; /* an eventfd */
	uint64_t rings_owed; /* wake-ups that have not been read from the doorbell yet */
	int wake_fd; /* an epoll set of the doorbell and the port's descriptors */
	unsigned port_fds_watched; /* none while it is busy */
	uint64_t bursts_awake; /* turns with input from the port since the last sleep */

	/* Any thread may write these. */
	_Alignas(CACHE_LINE) atomic_bool is_asleep;
	atomic_bool is_called; /* the control thread wants it; whoever sets this wakes it */
};

int loop_init(struct loop *loop, struct shard *shard, struct error *error);
void loop_destroy(struct loop *loop);

void loop_turn(struct loop *loop);
/* Runs turns until the control thread calls. */
void loop_serve(struct loop *loop);
/* Lets go of every listener, and serves the sessions that it has for a little longer. */
void loop_make_way(struct loop *loop, uint64_t grace_ns);
/* Runs turns until no session is left, or the time is up. */
void loop_finish(struct loop *loop, uint64_t patience_ns);

int loop_attach(struct loop *loop, struct port *port, struct error *error);
void loop_detach(struct loop *loop);

/* Call it after leaving the worker something to find. */
void loop_wake(struct loop *loop);
