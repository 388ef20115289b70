/* What the tracing programs tell their loader. All times are on the kernel's monotonic clock. */
#pragma once

#include <linux/types.h>

#define TRACE_WORKERS_MAX 64
#define TRACE_NAME_BYTES 16

/* What a worker's thread is doing. */
enum trace_state {
	TRACE_RUNNING,
	TRACE_ASLEEP,
	TRACE_STOPPED, /* by a signal, a debugger or a freezer */
	TRACE_WOKEN, /* runnable after either, and without a CPU yet */
	TRACE_PREEMPTED,
	TRACE_STATES,
};

/* A turn that found work. */
struct trace_turn {
	__u64 arrived_ns; /* when its oldest input reached the host; 0 if none has a time */
	__u64 polled_ns; /* when the turn before it began, with or without work */
	__u64 began_ns;
	__u64 depth; /* the packets that were waiting */
};

struct trace_event {
	__u64 at_ns;
	__u16 worker;
	__u8 is_turn; /* one ended; otherwise the worker entered `state` */
	__u8 state;
	union {
		struct trace_turn turn;
		char rival[TRACE_NAME_BYTES]; /* for TRACE_RUNNING: who had the CPU */
	};
};
