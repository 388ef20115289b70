/* An io_uring that carries all of a run's streams, for --uring. With a system call for each send
 * and each receive, the generator would have as much work as a server on epoll. */
#pragma once

#include "tests/bench/protocol.h"

struct bench_ring;

/* Returns 0 or -errno. Close it either way; that is harmless on NULL. */
int bench_ring_open(struct bench_ring **opened, struct error *error);
void bench_ring_close(struct bench_ring *ring);

/* Submits what is queued, without waiting. Returns whether that, or a completion, was any work. */
bool bench_ring_turn(struct bench_ring *ring);
/* Handles one completion, and returns its connection. NULL if there is none. */
struct connection *bench_ring_complete(struct bench_ring *ring);
