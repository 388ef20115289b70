/* What a line from a chat client does. */
#pragma once

#include "core/session.h"

/* `line` has no line ending. Returns false if it has paused the session, and must be run again. */
bool line_run(struct session *session, struct bytes line);
