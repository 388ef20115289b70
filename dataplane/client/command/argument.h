/* The values of command-line options. Each function reads getopt's `optarg`, and returns 0, or
 * -EINVAL with a message that names the option. */
#pragma once

#include "base/error.h"

int argument_count(const char *option, uint64_t max, uint64_t *count, struct error *error);
int argument_size(const char *option, uint64_t min, uint64_t max, uint64_t *bytes,
		  struct error *error);
/* From a microsecond to ten days. */
int argument_time(const char *option, uint64_t *ns, struct error *error);
