/* What a command tells its user, on stderr. */
#pragma once

#include "base/macros.h"

/* One line, behind the program's name. It is escaped, so it may quote what a peer sent. */
void say(const char *format, ...) PRINTF_LIKE(1, 2);
