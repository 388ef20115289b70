/* Works out which addresses and ports the filter guards. */
#pragma once

#include "core/hub.h"
#include "filter/guards.h"

/* A wildcard listener stands for the addresses that the host has now, so that what the host only
 * forwards is left alone. NULL when out of memory; release it with free(). */
struct guards *filter_guards_new(const struct hub *hub);
