/* What an operator has changed since the configuration was read, as JSON for a successor: the mode,
 * the filter, the bans, a drain and the log's level. docs/upgrade.md gives the format.
 */
#pragma once

#include "control/yodeld/daemon.h"

int live_state_save(const struct daemon *daemon, FILE *to, struct error *error);
/* Before the workers start. It only chooses the mode, in daemon->first_mode. */
int live_state_load(struct daemon *daemon, FILE *from, struct error *error);
