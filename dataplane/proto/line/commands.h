/* What a line from a chat client does. */
#pragma once

#include "core/session.h"

/* `line` has no line ending. */
void line_run(struct session *session, struct bytes line);
