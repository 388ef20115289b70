/* A run's results on stdout, for people or as JSON. */
#pragma once

#include "tests/bench/run.h"

/* Whether everything that was sent arrived, once, whole and in order. */
bool report_is_clean(const struct results *results);

void report_print(const struct plan *plan, const struct results *results);
