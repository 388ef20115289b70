/* The cursor of a paged listing, as the control socket has it. */
#pragma once

#include "control/yodeld/daemon.h"

/* Gives 0 if the call has none. Refuses one from another daemon, whose order was different. */
int cursor_take(const struct daemon *daemon, struct rpc_call *call, uint64_t *cursor);
/* The result for one page. Takes `entries`. */
json_t *cursor_make_page(const struct daemon *daemon, const char *name, json_t *entries,
			 uint64_t next);
