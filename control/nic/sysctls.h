/* An interface's own sysctls, under net.ipv4.conf and net.ipv6.conf. */
#pragma once

#include <jansson.h>

#include "base/error.h"

/* Those that a new interface would not start with, as in {"ipv4/rp_filter": "2"}. It gives a new
 * reference, or NULL when out of memory. */
json_t *sysctls_read(const char *interface);
/* Writes all that it can, and describes the last failure. `sysctls` may be NULL. */
int sysctls_write(const char *interface, json_t *sysctls, struct error *error);
