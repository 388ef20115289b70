/* The workers: a pinned thread for each of a hub's shards, running every message to completion.
 *
 * Threading: the control thread makes these calls, one at a time. Each returns once the workers
 * have done what it asks, which they do between two turns.
 */
#pragma once

#include "worker/bells.h"
#include "worker/engine.h"
#include "worker/port.h"

enum poll_mode {
	POLL_ADAPTIVE, /* spin for a while after work, then block */
	POLL_BUSY,
	POLL_SLEEP,
};

/* What the pointers lead to must outlive the workers. */
struct workers_setup {
	struct hub *hub;
	const struct engine_ops *engine;
	const struct engine_options *engine_options;
	const int *listener_fds[WORKERS_MAX]; /* each worker's socket for each listener */
	struct bells *bells; /* where other threads wake them; or NULL */
	int cpus[WORKERS_MAX];
	enum poll_mode poll;
	uint64_t spin_ns;
	bool is_held; /* they take orders, but serve nothing before workers_release() */
	int (*on_start)(struct error *error); /* each thread calls it before all else; or NULL */
};

struct workers;

/* No worker serves until all have opened their engines, so after a failure the same hub and
 * sockets can be tried with another engine. */
int workers_start(const struct workers_setup *setup, struct workers **started, struct error *error);
void workers_release(struct workers *workers);
/* Stops accepting, closes every session with a reason, gives them a moment to hear it, and frees
 * the workers. Detach the ports first. */
void workers_stop(struct workers *workers);
/* The same for an upgrade. What arrives is left in the listeners' queues, and other workers can be
 * started on the hub. */
void workers_make_way(struct workers *workers);

/* Whether the kernel polls the NIC for a worker that waits on its sockets. */
bool workers_busy_poll(const struct workers *workers);

/* Has a worker that has no port serve this one too. The port is borrowed. */
int worker_attach(struct workers *workers, unsigned index, struct port *port, struct error *error);
/* Has a worker serve what is already in its port's rings, if it has a port, and let go of it. */
void worker_detach(struct workers *workers, unsigned index);

/* Has every worker call `task` with its own shard. They may do so at the same time, and their
 * clients wait meanwhile, so it should only swap in what the control thread has prepared. */
typedef void worker_task(struct shard *shard, void *context);
void workers_call(struct workers *workers, worker_task *task, void *context);
/* The same for one worker. It takes a turn between two calls, however fast they come. */
void worker_call(struct workers *workers, unsigned index, worker_task *task, void *context);
