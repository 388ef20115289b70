/* The live state as one JSON object, whose shape is in docs/monitoring.md. */
#pragma once

#include "base/writer.h"
#include "proto/admin/figures.h"

void sample_write(struct writer *out, const struct figures *figures);
