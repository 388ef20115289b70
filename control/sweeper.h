/* The sweeper: a process that stays behind to remove the daemon's socket files as it stops, since
 * server.user may have no right to write to their folders.
 *
 * The files are fixed when it forks. It has no other descriptor of the daemon's, and all that it
 * learns afterwards is whether the daemon stopped or died.
 *
 * Threading: start it before any thread.
 */
#pragma once

#include "uring/listen.h"

#define SWEEPER_FILES_MAX (LISTENERS_MAX + 1)

struct sweeper {
	pid_t pid; /* 0 if it was not started */
	int fd;
};

/* Gives the listeners' files to `owner`. Nothing starts if none has a file; a zeroed one has none.
 */
int sweeper_start(struct sweeper *sweeper, const struct unix_listener *listeners, unsigned count,
		  uid_t owner, struct error *error);
/* Call it once the sockets are closed: a file that some process serves, as after an upgrade, is
 * left. Returns once the others have gone. Harmless if it was not started. */
void sweeper_stop(struct sweeper *sweeper);
