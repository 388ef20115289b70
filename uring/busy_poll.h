/* Has the kernel poll the NIC's queues for a worker that waits, in place of an interrupt.
 *
 * Each polls the queues that its sockets last received from, for up to `time_ns` before it sleeps.
 * Each returns whether that is now so, which takes Linux 6.9 and a time other than 0.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

bool busy_poll_ring(int ring_fd, uint64_t time_ns);
bool busy_poll_epoll(int epoll_fd, uint64_t time_ns);
