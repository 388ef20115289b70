/* The blanks and quotes that people put around a value. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

#define BLANKS " \t"

/* Cuts the blanks off the end, and gives what follows those at the start. */
char *text_trim(char *text);

/* Gives what is inside a pair of quotes of either kind, or else the whole text. */
int text_unquote(const char *text, struct bytes *inside, struct error *error);
