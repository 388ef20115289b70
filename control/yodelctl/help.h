/* yodelctl's help, from the table of commands. */
#pragma once

#include "control/rpc/commands.h"

/* For one command, or with NULL for the program. */
void help_print(const struct command *command);
