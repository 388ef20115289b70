/* Which protocol a workload and a URL ask for, and where its server is. */
#pragma once

#include "tests/bench/plan.h"

/* Fills in the plan's workload, protocol and the parts of its URL, which it borrows. Returns as
 * plan_parse() does. */
int target_parse(struct plan *plan, const char *workload, const char *url, struct error *error);
