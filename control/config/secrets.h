/* Keys and certificates stay in files, but DPDK's arguments and NATS's URLs can hold secrets. */
#pragma once

#include <stdio.h>

#include "base/error.h"

#define SECRET_HIDDEN "<hidden>"

/* Writes a configured value, with SECRET_HIDDEN in place of each secret. */
void secrets_hide(const char *text, FILE *out);
/* The same for a line of the log, or for an error that may quote a value. */
struct error secrets_hidden(const char *text);
/* For text that could not be parsed, where a login may start anywhere: itself, or SECRET_HIDDEN if
 * it may hold one. */
const char *secrets_quotable(const char *text);
