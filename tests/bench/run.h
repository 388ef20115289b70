/* One run of a plan: opens the connections, sends on schedule, and accounts for every delivery. */
#pragma once

#include "base/histogram.h"
#include "tests/bench/raw/raw.h"
#include "tests/bench/tape.h"

struct results {
	uint64_t sent; /* messages */
	uint64_t received, lost; /* deliveries: one message at one receiver */
	uint64_t corrupt; /* not a message that was sent to this receiver */
	uint64_t misordered; /* repeated, or come after it was counted as lost */
	uint64_t elapsed_ns; /* from the start to the last delivery */
	uint64_t driven_ns, idle_ns; /* the whole run, and the part spent waiting for the server */
	uint64_t server_cpu_ns; /* with --server-pid */
	struct raw_tally frames; /* with --xdp or --memif, from opening to closing */
	struct histogram latency_ns;
	struct error failure; /* why the run ended early, or empty */
};

struct run {
	const struct plan *plan;
	struct results *results;
	struct tape tape;
	int epoll_fd;
	struct raw *raw; /* NULL on sockets */
	struct bench_ring *ring; /* NULL without --uring */
	char *connections; /* the senders come first */
	uint32_t connection_count, sender_count;
	uint32_t opened_count, ready_count;
	uint64_t now_ns, start_ns;
	uint64_t stop_ns; /* when sending ends; 0 before it starts, and after an interrupt */
	uint64_t timer_ns; /* no connection's timer is earlier */
	uint64_t in_flight; /* deliveries */
	uint64_t sample_interval, until_sample; /* in deliveries */
};

/* When a message is to be sent, at a fixed rate. */
uint64_t run_due_ns(const struct connection *sender, uint64_t sequence);

/* `results` starts zeroed. An interrupt ends the sending, and the run finishes as usual. */
void run_plan(const struct plan *plan, struct results *results);
