#include "base/units.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"

/* With more, a fraction times the largest unit could overflow. */
#define FRACTION_DIGITS_MAX 6

/* A table of units goes from the largest down to 1, where any other spellings follow. */
struct unit {
	const char *name;
	uint64_t scale;
};

static const struct unit size_units[] = {
	{ "G", GIB },  { "M", MIB },   { "K", KIB },   { "", 1 },      { "GB", GIB }, { "MB", MIB },
	{ "KB", KIB }, { "GiB", GIB }, { "MiB", MIB }, { "KiB", KIB }, { "B", 1 },    { 0 },
};

static const struct unit time_units[] = {
	{ "h", 3600 * NS_PER_S },
	{ "m", 60 * NS_PER_S },
	{ "s", NS_PER_S },
	{ "ms", NS_PER_MS },
	{ "us", NS_PER_US },
	{ "ns", 1 },
	{ 0 },
};

static int parse_digits(const char *digits, size_t len, uint64_t *number)
{
	*number = 0;
	for (size_t i = 0; i < len; i++)
		if (__builtin_mul_overflow(*number, 10, number) ||
		    __builtin_add_overflow(*number, digits[i] - '0', number))
			return -ERANGE;
	return len ? 0 : -EINVAL;
}

/* Reads digits with an optional fraction. What is left of a byte or a nanosecond is dropped. */
static int parse_scaled(const char *text, size_t len, uint64_t scale, uint64_t *number)
{
	size_t whole_len = strspn(text, DIGITS);
	uint64_t whole, fraction = 0;
	int status = parse_digits(text, whole_len, &whole);

	if (status)
		return status;
	if (whole_len < len) {
		size_t digits = strspn(text + whole_len + 1, DIGITS);

		if (whole_len + 1 + digits != len || digits > FRACTION_DIGITS_MAX ||
		    parse_digits(text + whole_len + 1, digits, &fraction))
			return -EINVAL;
		for (fraction *= scale; digits; digits--)
			fraction /= 10;
	}
	if (__builtin_mul_overflow(whole, scale, &whole) ||
	    __builtin_add_overflow(whole, fraction, &whole))
		return -ERANGE;
	*number = whole;
	return 0;
}

static int parse_with_unit(const char *text, const struct unit *unit,
			   int (*compare)(const char *, const char *), uint64_t *number)
{
	size_t len = strspn(text, DIGITS ".");
	const char *name = text + len + (text[len] == ' ' && text[len + 1]);

	while (unit->name && compare(unit->name, name) != 0)
		unit++;
	/* With no unit to divide, 1.200 is more likely a thousand and two hundred. */
	if (!unit->name || (unit->scale == 1 && memchr(text, '.', len)))
		return -EINVAL;
	return parse_scaled(text, len, unit->scale, number);
}

int units_parse_count(const char *text, uint64_t *count)
{
	size_t len = strspn(text, DIGITS);

	return text[len] ? -EINVAL : parse_scaled(text, len, 1, count);
}

int units_parse_size(const char *text, uint64_t *bytes)
{
	return parse_with_unit(text, size_units, strcasecmp, bytes);
}

int units_parse_time(const char *text, uint64_t *ns)
{
	/* In one letter case only, since 1M may well mean a month. */
	return parse_with_unit(strcmp(text, "0") == 0 ? "0s" : text, time_units, strcmp, ns);
}

static struct units_text exact(uint64_t number, const struct unit *unit)
{
	struct units_text out = { "0" };

	while (number % unit->scale)
		unit++;
	if (number)
		snprintf(out.text, sizeof(out.text), "%" PRIu64 "%s", number / unit->scale,
			 unit->name);
	return out;
}

static struct units_text rounded(uint64_t number, const struct unit *unit)
{
	struct units_text out;
	double amount;

	while (unit->scale > MAX(number, 1))
		unit++;
	if (number % unit->scale == 0)
		return exact(number, unit);
	amount = (double)number / (double)unit->scale;
	snprintf(out.text, sizeof(out.text), "%.*f%s", (amount < 9.995) + (amount < 99.95), amount,
		 unit->name);
	return out;
}

struct units_text units_size_text(uint64_t bytes)
{
	return exact(bytes, size_units);
}

struct units_text units_time_text(uint64_t ns)
{
	return exact(ns, time_units);
}

struct units_text units_size_rounded(uint64_t bytes)
{
	return rounded(bytes, size_units);
}

struct units_text units_time_rounded(uint64_t ns)
{
	return rounded(ns, time_units);
}

struct units_text units_count_text(uint64_t count)
{
	struct units_text digits, out = { "" };
	int left = snprintf(digits.text, sizeof(digits.text), "%" PRIu64, count);
	char *to = out.text;

	for (const char *from = digits.text; *from; from++) {
		*to++ = *from;
		if (--left && left % 3 == 0)
			*to++ = ',';
	}
	return out;
}
