/* Where the live state differs from the configuration, as that was last read. */
#pragma once

#include "control/yodeld/daemon.h"

/* A new reference to an object with a member for each difference, and so empty if there is none. */
json_t *describe_drift(const struct daemon *daemon);
