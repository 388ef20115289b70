/* Prints a command's result for people. Fields that a daemon of another release lacks or adds do
 * no harm. */
#pragma once

#include "control/rpc/request.h"

void show_result(const struct command *command, json_t *result);
/* On stderr. */
void show_warnings(const json_t *result);
