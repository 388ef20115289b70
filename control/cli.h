/* What the command lines of yodeld and yodelctl have in common. */
#pragma once

#include "base/error.h"

/* The values of long options start here, past every letter. */
#define CLI_LONG_OPTION 256

/* Prints the error as one line on stderr, after the program's name, and returns `status`. */
int cli_fail(int status, const struct error *error);

/* Describes the '?' or ':' that getopt_long() has just returned, and gives -EINVAL. */
int cli_option_error(int returned, char *const argv[], struct error *error);

/* The exit status once all is printed: a failure if standard output could not take it. */
int cli_finish(void);
