/* The new daemon's side of an upgrade. Without a predecessor, each of these does nothing. */
#pragma once

#include "control/yodeld/daemon.h"

/* Steps of the start, in order. The predecessor serves until the third, and can serve again until
 * the fourth returns. Only the first runs as root, and it takes nothing but sockets. */
int succession_take_sockets(struct daemon *daemon, struct error *error);
int succession_drop_spare_sockets(struct daemon *daemon, struct error *error);
int succession_take_state(struct daemon *daemon, struct error *error);
int succession_await_turn(struct daemon *daemon, struct error *error);

/* Tells the predecessor how the start has ended: `failure` is NULL if this daemon serves. */
void succession_report(struct lineage *lineage, const struct error *failure);
