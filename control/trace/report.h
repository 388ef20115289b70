/* A tally as JSON, with a verdict. docs/trace.md has the fields. */
#pragma once

#include <jansson.h>

#include "control/trace/tally.h"

/* Returns a new reference. */
json_t *trace_report(const struct tally *tally);
