/* The waiter: what the first process becomes once it has handed over, so that a shell, a supervisor
 * or a container still has the process that it started. It passes signals to whichever daemon
 * serves, and exits as that one does.
 *
 * Each daemon hands the other end of the waiter's channel to its successor. The waiter sends
 * `signal NUMBER`, and a daemon sends `successor PID` before it exits in favour of one.
 */
#pragma once

#include <sys/types.h>

#define WAITER_VARIABLE "YODEL_WAITER"

/* For a daemon that is about to release its launcher, and so make an orphan of `successor`. */
void waiter_name_successor(int channel, pid_t successor);
/* For a daemon: the signal that has been passed on, or 0. If the waiter has died it is SIGTERM,
 * since whoever killed it meant to end the service. `channel` may be -1. */
int waiter_take_signal(int channel);

/* Runs this same program afresh as the waiter, which frees all that the daemon and DPDK held. */
int waiter_become(int channel, char **arguments);
/* Both give the status to exit with. */
int waiter_run(int channel);
