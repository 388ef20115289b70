/* How one configuration differs from another. */
#pragma once

#include "control/config/config.h"
#include "control/config/keys.h"

/* As it was written, or else its default. Not for a key of [room GLOB]. */
const char *config_text(const struct config *config, const struct key *key);

/* By what was written, so 1M is the same as 1024K, and `auto` as `auto` whatever each came to. */
bool config_differs(const struct config *a, const struct config *b, const struct key *key);

/* Overwrites the fields of live keys. They may borrow from the config. */
void config_copy_live_settings(const struct config *config, struct settings *settings);
