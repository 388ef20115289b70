/* The figures in Prometheus's text format. A new counter or gauge appears by itself. */
#pragma once

#include "base/writer.h"
#include "proto/admin/figures.h"

#define METRICS_TYPE "text/plain; version=0.0.4; charset=utf-8"

void metrics_write(struct writer *out, const struct figures *figures);
/* The rows of a Markdown table, for each family that is not simply one counter's sum. */
void metrics_write_reference(struct writer *out);
