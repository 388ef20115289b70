/* What holds for any AF_XDP socket, be it ours or one that DPDK's driver made. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* The kernel frees a queue some 25 ms after its last socket closed. Given the result of a bind,
 * this waits a moment and returns true while that may be the cause. `attempts` starts at 0. */
bool xsk_wait_to_rebind(int result, unsigned *attempts);

/* Describes a failure to make or bind a socket, and returns `code`. */
int xsk_explain(const char *interface, unsigned index, int code, struct error *error);

bool xsk_is_zero_copy(int fd);
/* Frames that the kernel dropped because the socket's rings had no room for them. */
uint64_t xsk_drops(int fd);
