/* `yodelctl rooms` and `sessions`, which print page after page, in little memory. */
#pragma once

#include "control/yodelctl/invocation.h"

int list_rooms(const struct invocation *invocation, struct error *error);
int list_sessions(const struct invocation *invocation, struct error *error);
