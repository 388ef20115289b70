/* Redis clients with no sockets: subscribers, each in one room, and a publisher on worker 0.
 *
 * They check every byte that the core sends them, and end the program at one that is wrong or
 * missing. There is one set of them in a process.
 */
#pragma once

#include "tests/bench/core/host.h"

/* The requests that a worker takes in one turn. */
#define BURST 64
/* Rooms are named with seven digits. */
#define CLIENTS_MAX 10000000

/* Subscriber N is on worker N modulo their number, and will join room N / `room_size`. */
void clients_init(struct host *host, uint32_t subscribers, uint32_t room_size);
void clients_connect(void);
void clients_subscribe(void);
/* Orders one message for each of at most BURST rooms. host_settle() delivers them. */
void clients_publish(const uint32_t *rooms, unsigned count);
/* Checks that each has had all that it was due. They go in another order than they came in. */
void clients_hang_up(void);
