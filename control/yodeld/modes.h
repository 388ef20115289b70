/* Which mode the daemon serves in: the first one with its fallbacks, and each switch after that.
 * daemon.h declares what the handlers call. */
#pragma once

#include "control/yodeld/daemon.h"

/* Starts the workers on io_uring, or else on epoll. */
int modes_start_engine(struct daemon *daemon, struct error *error);
/* Enters `first_mode`, or the next one that works. */
int modes_enter_first(struct daemon *daemon, struct error *error);
/* Call it once a second. Leaves an interface that has vanished, and returns to one that is back. */
void modes_follow_interface(struct daemon *daemon);
