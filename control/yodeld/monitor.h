/* The control thread's part in monitoring: it keeps the hub's bulletin, and answers `top`. */
#pragma once

#include "control/rpc/request.h"

struct daemon;

struct monitor {
	int fd; /* a timer, which runs only where a bypass has counters to fetch */
	uint64_t ring_drops; /* of the path that serves, as last fetched */
};

/* Before the workers start. */
int monitor_open(struct daemon *daemon, struct error *error);
void monitor_close(struct monitor *monitor);

/* Brings the bulletin up to date. Call it whenever `fd` is readable, and around a switch. */
void monitor_refresh(struct daemon *daemon);

int handle_top(void *context, struct rpc_call *call);
