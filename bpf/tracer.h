/* Attaches the tracing programs to one yodeld, and reads their events. Nothing is pinned, so all of
 * it goes with the process, however that ends.
 *
 * Threading: a tracer belongs to one thread.
 */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "bpf/trace_events.h"

struct tracer;

/* Borrows the event. Those of one worker come in order. */
typedef void tracer_listener(void *context, const struct trace_event *event);

/* A worker is seen from its next turn on. */
int tracer_open(pid_t pid, unsigned workers, tracer_listener *listener, void *context,
		struct tracer **tracer, struct error *error);
void tracer_close(struct tracer *tracer);

/* Gives the listener the events that have gathered, up to a bound. Call it at least this often. */
#define TRACER_INTERVAL_NS (20 * NS_PER_MS)
void tracer_read(struct tracer *tracer);

/* How many events found no room. */
uint64_t tracer_lost(const struct tracer *tracer);
