/* The daemon's use of its log: at the start, in a reload, and in the log and status commands. */
#pragma once

#include "control/rpc/request.h"
#include "control/yodeld/reload.h"

/* After user_become(): the file is opened as the user who must rotate it, and never as root in a
 * folder that the user can change. */
int logging_start(struct daemon *daemon, struct error *error);

extern const struct reload_part reload_log;

rpc_handler handle_log;
/* A new reference. */
json_t *describe_log(const struct daemon *daemon);
