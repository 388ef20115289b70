/* Which process serves a control socket. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* Gives its id in our own pid namespace, which need not be the one that `status` reports. */
int peer_find(const char *path, pid_t *pid, struct error *error);
