/* What holds for any AF_XDP socket, be it ours or one that DPDK's driver made. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

struct xsk_interface {
	const char *name;
	unsigned mtu;
	/* It is a veth, or its XDP program is generic. Left to choose, the kernel would give the
	 * latter zero-copy if the driver has it, and ice and igc would then never send. */
	bool must_copy;
};

/* The kernel frees a queue some 25 ms after its last socket closed. Given the result of a bind,
 * this waits a moment and returns true while that may be the cause. `attempts` starts at 0. */
bool xsk_wait_to_rebind(int result, unsigned *attempts);

/* Describes a failure to make or bind a socket, and returns `code`. */
int xsk_explain(const char *interface, unsigned index, int code, struct error *error);

/* Has each receive and send poll the device's queue for up to `budget` frames, ahead of its
 * interrupt. Returns whether the kernel agreed. */
bool xsk_start_busy_polling(int fd, unsigned budget);
/* It also takes a driver that names its queue to the socket, which may wait for the first frame. */
bool xsk_busy_polls(int fd);

bool xsk_is_zero_copy(int fd);
/* Frames that the kernel dropped because the socket's rings had no room for them. */
uint64_t xsk_drops(int fd);
