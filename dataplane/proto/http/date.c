#include "proto/http/date.h"

#include <ctype.h>
#include <stdio.h>

#include "base/macros.h"

#define FIRST_YEAR 1970
#define LAST_YEAR 9999
#define MONTHS 12
#define S_PER_DAY INT64_C(86400)

/* From the first day of 1970 on. */
static const char weekdays[][4] = { "Thu", "Fri", "Sat", "Sun", "Mon", "Tue", "Wed" };
static const char months[MONTHS][4] = { "Jan", "Feb", "Mar", "Apr", "May", "Jun",
					"Jul", "Aug", "Sep", "Oct", "Nov", "Dec" };

/* What follows the weekday. A letter of FIELD_LETTERS is a digit of that field; bbb is a month. */
static const char *const forms[] = {
	", dd bbb yyyy hh:mm:ss GMT",
	", dd-bbb-yy hh:mm:ss GMT",
	" bbb dd hh:mm:ss yyyy",
	" bbb  d hh:mm:ss yyyy",
};
#define FIELD_LETTERS "ydhms"

enum field {
	YEAR,
	DAY,
	HOUR,
	MINUTE,
	SECOND,
	MONTH,
	FIELD_COUNT
};

static int leap_years_through(int year)
{
	return year / 4 - year / 100 + year / 400;
}

/* The days from the start of 1970 to that of a month. January is 0. */
static int64_t days_before(int year, int month)
{
	static const int in_year[MONTHS] = {
		0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334
	};
	int leap_days = leap_years_through(year - (month < 2)) - leap_years_through(FIRST_YEAR);

	return (year - FIRST_YEAR) * 365 + leap_days + in_year[month];
}

int64_t http_date_clamp(int64_t time_s)
{
	return MIN(MAX(time_s, 0), days_before(LAST_YEAR + 1, 0) * S_PER_DAY - 1);
}

struct date_text http_date_text(int64_t time_s)
{
	int64_t days = http_date_clamp(time_s) / S_PER_DAY;
	int seconds = (int)(http_date_clamp(time_s) % S_PER_DAY);
	int year = FIRST_YEAR + (int)(days / 365), month = MONTHS - 1;
	struct date_text out;

	while (days_before(year, 0) > days)
		year--;
	while (month > 0 && days_before(year, month) > days)
		month--;
	snprintf(out.text, sizeof(out.text), "%.3s, %02d %.3s %d %02d:%02d:%02d GMT",
		 weekdays[days % 7], (int)(days - days_before(year, month)) + 1, months[month],
		 year, seconds / 3600, seconds / 60 % 60, seconds % 60);
	return out;
}

static bool read_month(const uint8_t *name, int *month)
{
	for (*month = 0; *month < MONTHS; ++*month)
		if (memcmp(name, months[*month], strlen("bbb")) == 0)
			return true;
	return false;
}

static bool read_form(struct bytes text, const char *form, int fields[FIELD_COUNT])
{
	static const char letters[] = FIELD_LETTERS;

	if (text.len != strlen(form))
		return false;
	for (size_t i = 0; i < text.len; i++) {
		const char *letter = strchr(letters, form[i]);

		if (letter ? !isdigit(text.data[i])
			   : form[i] != 'b' && form[i] != (char)text.data[i])
			return false;
		if (letter)
			fields[letter - letters] =
				fields[letter - letters] * 10 + text.data[i] - '0';
	}
	if (!strstr(form, "yyyy"))
		fields[YEAR] += fields[YEAR] < FIRST_YEAR % 100 ? 2000 : 1900;
	return read_month(text.data + strcspn(form, "b"), &fields[MONTH]);
}

static bool add_up(const int fields[FIELD_COUNT], int64_t *time_s)
{
	int64_t days = days_before(fields[YEAR], fields[MONTH]) + fields[DAY] - 1;

	*time_s = ((days * 24 + fields[HOUR]) * 60 + fields[MINUTE]) * 60 + fields[SECOND];
	return fields[DAY] >= 1 && fields[DAY] <= 31 && fields[HOUR] < 24 && fields[MINUTE] < 60 &&
	       fields[SECOND] <= 60;
}

bool http_date_parse(struct bytes text, int64_t *time_s)
{
	while (text.len && isalpha(text.data[0]))
		text = bytes_after(text, 1);
	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		int fields[FIELD_COUNT] = { 0 };

		if (read_form(text, forms[i], fields))
			return add_up(fields, time_s);
	}
	return false;
}
