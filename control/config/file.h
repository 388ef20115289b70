/* Reads an INI file into a draft.
 *
 * Threading: inih's settings are global, so one thread reads files.
 */
#pragma once

#include "control/config/draft.h"

/* Reads draft->path. An error starts with the path and the line. */
int config_file_read(struct draft *draft, struct error *error);
