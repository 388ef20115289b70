/* A reading is what happened between two samples. It is what `yodelctl --json top` prints, and
 * docs/dashboard.md has its shape. */
#pragma once

#include <jansson.h>

#define LATENCY_KIND_COUNT 3
extern const char *const latency_kinds[LATENCY_KIND_COUNT];

/* A new reference. Both samples are of one run of the daemon. */
json_t *reading_between(const json_t *before, const json_t *after);

static inline double real_at(const json_t *object, const char *name)
{
	return json_number_value(json_object_get(object, name));
}

static inline double real_in(const json_t *array, size_t index)
{
	return json_number_value(json_array_get(array, index));
}
