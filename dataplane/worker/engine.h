/* The socket path, as a worker sees it. An engine accepts connections and drives each as a
 * `struct stream`, and moves datagrams between its UDP sockets and the core.
 *
 * Threading: every call, open() included, is made on the worker's own thread.
 */
#pragma once

#include "core/datagram.h"
#include "core/shard.h"

/* The [uring] section, and server.busy_poll. */
struct engine_options {
	uint64_t entries; /* of the submission queue */
	uint64_t buffers; /* for receiving on streams, shared by a worker's connections */
	uint64_t buffer_bytes;
	bool sqpoll;
	uint64_t busy_poll_ns;
};

/* The engine borrows the descriptors, which stay open until it has closed or let go of them. */
struct engine_setup {
	struct shard *shard;
	const struct engine_options *options;
	const int *listener_fds; /* this worker's socket for each open listener, by slot */
	int wake_fd; /* readable when the worker is wanted elsewhere; poll it, never read it */
};

struct engine {
	const struct engine_ops *ops;
	bool busy_polls; /* the kernel has agreed to; fixed once it is open */
	/* For a tracer: its socket for each listener, and a bit for each that it serves. */
	const int *listener_fds;
	const uint64_t *listening;
};

struct engine_ops {
	const char *name;
	int (*open)(const struct engine_setup *setup, struct engine **engine, struct error *error);
	/* Handles a bounded burst of what is ready, and never blocks. Returns whether any was. */
	bool (*poll)(struct engine *engine);
	/* Queues a copy of a datagram, or counts a drop. */
	void (*send)(struct engine *engine, const struct flow *flow, struct bytes head,
		     struct bytes body);
	/* The end of a turn: hands the kernel all that was queued. */
	void (*submit)(struct engine *engine);
	/* Blocks until poll() has work, wake_fd is readable, or the time is up. It may be NEVER. */
	void (*wait)(struct engine *engine, uint64_t timeout_ns);
	/* Makes all that the listener in this slot will need, and lets it send by `fd`. What it
	 * makes stays for the slot's later listeners. */
	int (*equip)(struct engine *engine, unsigned listener, int fd, struct error *error);
	/* Starts to take clients and datagrams from equipped listeners. */
	void (*listen)(struct engine *engine, uint64_t listeners);
	/* Stops that. Call it after each turn until it returns true: then it has let go of them. */
	bool (*unlisten)(struct engine *engine, uint64_t listeners);
	void (*stop_accepting)(struct engine *engine);
	/* Ends the connections that remain, and lets go of the listeners before it returns. */
	void (*close)(struct engine *engine);
};
