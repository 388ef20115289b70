/* What ties a daemon to those that come before and after it. docs/upgrade.md has the steps.
 *
 * Threading: only the control thread touches it.
 */
#pragma once

#include <stdbool.h>

#include "control/upgrade/launcher.h"

/* The newest that this release speaks. It must go on reading every earlier one. */
#define HANDOVER_FORMAT 1

/* Each channel is -1 if there is none. */
struct lineage {
	char **arguments;
	struct launcher launcher;
	int predecessor; /* until this daemon serves */
	int waiter; /* the daemons' end of its channel; the first daemon has none until it upgrades
		     */
	int waiters_end; /* only in the first process */
	bool has_dropped_sockets; /* some of the predecessor's have no use here */
	bool is_over; /* it serves no more: it has handed over, or could not start again */
	pid_t successor; /* 0 until it has handed over */
};
