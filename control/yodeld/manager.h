/* What yodeld tells systemd: its state, and that it is still alive. Under no service manager, none
 * of this does anything.
 *
 * Threading: only the control thread calls these, so the watchdog goes hungry if that hangs too.
 */
#pragma once

#include "worker/worker.h"

struct watchdog {
	int fd; /* readable when it is due to be fed; -1 if it is not open */
};

int watchdog_open(struct watchdog *watchdog, struct error *error);
void watchdog_close(struct watchdog *watchdog);
/* If it is due, waits for every worker to finish a turn, and only then feeds it. */
void watchdog_attend(struct watchdog *watchdog, struct workers *workers);

/* Also ends a reload. */
void manager_ready(void);
void manager_reloading(void);
void manager_stopping(void);
/* Before a step that may keep the control thread for longer than the watchdog would wait. */
void manager_expect_delay(void);
