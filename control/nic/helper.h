/* The root helper: a small process that moves one NIC for the daemon, and gives it back when the
 * daemon dies.
 *
 * The device is fixed when it forks. After that all it reads from the daemon is one byte at a time,
 * each a verb, so the daemon can give up root and still not make it touch anything else.
 *
 * Threading: start it before any thread. Only the control thread makes these calls.
 */
#pragma once

#include "control/nic/custody.h"

/* Each is the step of that name in custody.h. */
enum helper_verb {
	HELPER_TAKE = 1,
	HELPER_TAKE_FORCED,
	HELPER_FURNISH,
	HELPER_UPDATE,
	HELPER_GIVE_BACK,
};

struct helper {
	struct custody custody; /* shares its lock with the helper's own copy */
	pid_t pid; /* 0 if it was not started */
	int fd;
};

int helper_start(struct helper *helper, const struct pci_address *device, const char *interface,
		 struct error *error);
/* Waits for it to give back what it holds, and to end. Harmless if it was not started. */
void helper_stop(struct helper *helper);

/* Fails if it has been killed. */
int helper_check(const struct helper *helper, struct error *error);
/* Blocks until the step is done. If the helper has been killed, this process gives the NIC back
 * itself, which works for as long as it is root. */
int helper_ask(struct helper *helper, enum helper_verb verb, struct custody_report *report);
