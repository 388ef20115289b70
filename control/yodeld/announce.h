/* What the daemon logs once it serves: enough for a newcomer to talk to it. */
#pragma once

#include "control/yodeld/daemon.h"

void announce(const struct daemon *daemon);
void announce_listener(const struct listener *listener);
