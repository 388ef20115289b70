/* The parts of a reload that have no module of their own. */
#pragma once

#include "control/yodeld/reload.h"

extern const struct reload_part reload_settings, reload_tls, reload_listeners;

/* The kernel can refuse a rule only as it takes it, so this cannot be prepared. It is all or
 * nothing in itself, and comes between the parts' prepare() and their commit(). */
int reload_filter(const struct reload *reload, struct error *error);

/* The limits.connections that `config` puts in force: the pools were sized at the start. */
uint64_t reload_connections(const struct daemon *daemon, const struct config *config);
