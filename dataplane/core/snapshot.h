/* What the rooms hold, for another process on the same host to carry on with: each room's position,
 * history and last value. snapshot_format.h gives the format.
 *
 * Threading: call these only while no worker runs.
 */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "core/hub.h"

/* Rooms outlast the members that shard_close_sessions() ends, so this may follow it. */
int snapshot_save(struct hub *hub, uint64_t now_ns, FILE *to, struct error *error);
/* For a hub that has no rooms. History is cut to its limits, and a room or a last value that does
 * not fit is an error, after which the hub holds a part. */
int snapshot_load(struct hub *hub, uint64_t now_ns, FILE *from, struct error *error);
