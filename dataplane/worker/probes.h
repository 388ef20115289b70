/* The USDT probes of a worker's turn, for `yodelctl trace` (bpf/trace.bpf.c) and other tracers.
 * Each is a nop until one attaches.
 */
#pragma once

/* NOLINTNEXTLINE(bugprone-reserved-identifier): sdt.h's own switch */
#define _SDT_HAS_SEMAPHORES 1
#include <sys/sdt.h>

#include "worker/loop.h"

/* The kernel counts each probe's tracers here. */
extern volatile unsigned short yodel_turn_begin_semaphore, yodel_turn_served_semaphore,
	yodel_turn_end_semaphore;

/* Before any input is taken. It says where input waits. */
static inline void probe_turn_begin(const struct loop *loop)
{
	const struct port *port = loop->port;

	if (__builtin_expect(yodel_turn_begin_semaphore, 0))
		STAP_PROBE5(yodel, turn_begin, loop->shard->index, loop->engine->listener_fds,
			    *loop->engine->listening, port ? port->fds : NULL,
			    port ? port->fd_count : 0);
}

/* The turn found work and has done it. Sending may now bring in the next turn's input. */
static inline void probe_turn_served(const struct loop *loop, bool worked)
{
	if (__builtin_expect(yodel_turn_served_semaphore, 0) && worked)
		STAP_PROBE1(yodel, turn_served,
			    counter_read(&loop->shard->counters, COUNTER_bypass_frames_in));
}

/* Its output is with the kernel or the device. */
static inline void probe_turn_end(void)
{
	STAP_PROBE(yodel, turn_end);
}
