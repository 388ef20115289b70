/* `top` for a terminal: the whole screen, redrawn until the user quits. */
#pragma once

#include "control/top/watch.h"

/* `kind` is an index into latency_kinds. If the user quits while the daemon is being asked, this
 * ends the process. */
int display_run(struct watch *watch, unsigned kind, struct error *error);
