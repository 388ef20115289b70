/* The process that an upgrade starts, as the daemon that is running sees it.
 *
 * Threading: the control thread makes these calls, and is blocked by them.
 */
#pragma once

#include "control/upgrade/channel.h"
#include "control/upgrade/launcher.h"

/* Set the first two. An error says what it did, as in "exited with status 1". */
struct successor {
	struct launcher *launcher;
	uint64_t patience_ns; /* for each step */
	pid_t pid;
	int channel;
	bool has_ended;
};

/* Runs the program with --check, to its end. */
int successor_check(struct successor *successor, struct error *error);

/* After a success, end it or release it. */
int successor_start(struct successor *successor, struct error *error);
int successor_await(struct successor *successor, const char *word, struct note *note,
		    struct error *error);

/* Returns once it has ended, and its root helper has given back any NIC. */
void successor_end(struct successor *successor);
/* Lets it outlive this process, and ends the launcher. The channel is still to be closed. */
void successor_release(struct successor *successor);
