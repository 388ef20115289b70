/* The launcher: a process that stays as yodeld was when it started, in order to start its
 * successor. The daemon cannot, once it has given up root, chosen its memory and let DPDK in.
 *
 * The program's path, arguments and environment are fixed when it forks, and it takes no text or
 * descriptor from the daemon. It runs one child at a time:
 *
 *   check     runs the program with --check     answered by `started PID`, and then by `ended`
 *   start     runs the program                  likewise, and `started` brings the child's channel
 *   kill      kills the child, if there is one
 *   release   leaves the child running, and exits
 *
 * `ended` has no text after a success, and otherwise says what became of the child. When the daemon
 * goes, the launcher kills any child and exits.
 *
 * Threading: start it before any thread.
 */
#pragma once

#include <sys/types.h>

#include "base/error.h"

#define HANDOVER_VARIABLE "YODEL_HANDOVER"

struct launcher {
	pid_t pid; /* 0 if it is not running */
	int channel;
	const char *path; /* as it was given to exec, so that a symbolic link is followed afresh */
};

int launcher_start(struct launcher *launcher, char **arguments, struct error *error);
/* Returns once it has exited. Harmless if it is not running. */
void launcher_stop(struct launcher *launcher);
