/* yodelctl top: the dashboard, for a terminal or a pipe. */
#pragma once

#include "control/yodelctl/invocation.h"

int top_run(const struct invocation *invocation, struct error *error);
