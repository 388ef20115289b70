/* HTTP's dates, as seconds since 1970. The C library's calendar takes a lock and reads files. */
#pragma once

#include "base/bytes.h"

struct date_text {
	char text[48];
};

/* The nearest time that a date can name, from 1970 to 9999. */
int64_t http_date_clamp(int64_t time_s);
struct date_text http_date_text(int64_t time_s);
/* Takes any of the three forms of RFC 9110. */
bool http_date_parse(struct bytes text, int64_t *time_s);
