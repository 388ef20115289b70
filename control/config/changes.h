/* How one configuration differs from another. */
#pragma once

#include "control/config/config.h"
#include "control/config/keys.h"

/* By what was written, so 1M is the same as 1024K, and `auto` as `auto` whatever each came to. */
bool config_differs(const struct config *a, const struct config *b, const struct key *key);

/* Overwrites the fields of live keys. They may borrow from the config. */
void config_copy_live_settings(const struct config *config, struct settings *settings);
