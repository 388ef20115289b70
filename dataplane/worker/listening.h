/* Changing which listeners the workers serve, while they go on serving the others.
 *
 * Threading: as in worker/worker.h.
 */
#pragma once

#include "worker/worker.h"

/* Has one worker call `task` while all the others wait between two turns, so that it may read or
 * change what they share, and every shard. */
void workers_call_alone(struct workers *workers, const struct hub *hub, void (*task)(void *context),
			void *context);

/* The listeners that a session or a letter refers to. One that is closed and not among them will
 * never be referred to again. */
uint64_t workers_listeners_in_use(struct workers *workers, const struct hub *hub);

/* Does all that can fail for listeners that are yet to open, given each worker's socket for each
 * slot. Nothing need be undone if they never do. */
int workers_equip(struct workers *workers, uint64_t listeners, int (*fds)[LISTENERS_MAX],
		  struct error *error);

/* Lets go of the sockets of `removed`, having told and ended their datagram sessions, and then
 * serves those of `added`, so that one socket can pass between the two. Connections carry on.
 * Every shard must have `added` among its open listeners, and no port may lead to `removed`. */
void workers_change_listeners(struct workers *workers, uint64_t removed, uint64_t added);
