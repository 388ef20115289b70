/* Sizes, times and counts, as people write and read them. */
#pragma once

#include "base/macros.h"

/* Each parser takes the whole text and returns 0, -EINVAL, or -ERANGE for more than 64 bits. */

/* Digits only. */
int units_parse_count(const char *text, uint64_t *count);
/* Such as 1200, 16K, 1.5M or 1 GiB, in either letter case. K is 1,024. */
int units_parse_size(const char *text, uint64_t *bytes);
/* Such as 200us, 1.5s or 10m: ns, us, ms, s, m or h. Only 0 needs no unit. */
int units_parse_time(const char *text, uint64_t *ns);

/* As in printf("%s", units_size_text(bytes).text). */
struct units_text {
	char text[32];
};

/* Exact, in the largest unit that needs no fraction, so the parsers give the same number back. */
struct units_text units_size_text(uint64_t bytes);
struct units_text units_time_text(uint64_t ns);

/* To about three digits, for measurements: 1.21M, 31.5us. */
struct units_text units_size_rounded(uint64_t bytes);
struct units_text units_time_rounded(uint64_t ns);

/* With its digits grouped: 1,234,567. */
struct units_text units_count_text(uint64_t count);
