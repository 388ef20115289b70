/* A reading's parts as text, for the screen and for plain lines alike. */
#pragma once

#include <jansson.h>

#include "base/escape.h"
#include "base/units.h"
#include "core/settings.h"

struct room_text {
	char text[ROOM_NAME_MAX * ESCAPE_GROWTH + 1];
};

/* Of one of "busiest_rooms", escaped. */
struct room_text words_room(const json_t *room);
struct units_text words_rate(double per_second);
struct units_text words_counter_rate(const json_t *reading, const char *counter);
struct units_text words_drop_rate(const json_t *reading);
/* In microseconds, with no unit, or "-". `name` is "p50_us" or "p99_us". */
struct units_text words_percentile(const json_t *reading, const char *kind, const char *name);
/* The local time of day. */
struct units_text words_time(const json_t *reading);
