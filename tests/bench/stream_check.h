/* Checks what a stream brings against the tape. */
#pragma once

#include "tests/bench/tape.h"

/* Accounts for all that is whole in `input`, and returns the rest, to be offered again with what
 * follows it. */
struct bytes stream_check(struct connection *connection, struct bytes input);
