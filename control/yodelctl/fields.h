/* Reads a result's fields for printing. One that a daemon of another release lacks does no harm. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "base/macros.h"
#include "base/units.h"

#define LABEL_WIDTH 13

/* "?" for NULL, and for text that could drive a terminal, which our daemon never sends. */
const char *safe(const char *text);
const char *text_at(const json_t *object, const char *name);
bool has_text(const json_t *object, const char *name);
uint64_t number_at(const json_t *object, const char *name);
struct units_text count_at(const json_t *object, const char *name);
/* Always with a unit: 12B, 1.5K. */
struct units_text size_at(const json_t *object, const char *name);

/* Prints a line that starts with a label. */
PRINTF_LIKE(2, 3) void row(const char *label, const char *format, ...);
/* Ends a line that has got to `indent`, and indents further ones. A long word stays whole. */
void print_wrapped(int indent, const char *text);
