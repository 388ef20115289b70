/* The doctor: which modes a host can run, and what to do about the others. It changes nothing. */
#pragma once

#include <jansson.h>

#include "control/doctor/facts.h"

/* `name` is an interface or a PCI address, or NULL for the host alone. It fails only if there is no
 * such thing. The caller owns the report, which docs/doctor.md describes. */
int doctor_examine(const char *name, json_t **report, struct error *error);

/* The judging half of that. */
json_t *doctor_report(const struct facts *facts);
