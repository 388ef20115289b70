/* Plain connections, for the programs that measure a listener. */
#pragma once

#include "client/url.h"

/* Connects to the first of the URL's addresses that will have it, waiting at most `timeout_ns`
 * for each. Returns a blocking socket, or a negative errno. */
int dial(const struct url *url, uint64_t timeout_ns, struct error *error);

/* Words for the errno of a connection that failed, with the remedy if it has one. */
struct error dial_failure_text(int number);
