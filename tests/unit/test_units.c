#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

#include "base/units.h"

typedef int parser(const char *text, uint64_t *number);

static void assert_reads(parser *parse, const char *text, uint64_t expected)
{
	uint64_t number;

	assert_int_equal(parse(text, &number), 0);
	assert_int_equal(number, expected);
}

static void assert_refuses(parser *parse, const char *text, int expected)
{
	uint64_t number = 7;

	if (parse(text, &number) != expected || number != 7)
		fail_msg("'%s' was not refused with %d", text, expected);
}

static void sizes_take_binary_units_in_any_spelling(void **state UNUSED)
{
	assert_reads(units_parse_size, "0", 0);
	assert_reads(units_parse_size, "1200", 1200);
	assert_reads(units_parse_size, "16K", 16384);
	assert_reads(units_parse_size, "16kb", 16384);
	assert_reads(units_parse_size, "1.5M", 1572864);
	assert_reads(units_parse_size, "2 GiB", 2147483648);
}

static void times_need_a_unit_unless_zero(void **state UNUSED)
{
	assert_reads(units_parse_time, "0", 0);
	assert_reads(units_parse_time, "200us", 200000);
	assert_reads(units_parse_time, "0.25 s", 250000000);
	assert_reads(units_parse_time, "10m", 600000000000);
	assert_reads(units_parse_time, "1.999999h", 7199996400000);
	assert_refuses(units_parse_time, "10", -EINVAL);
	assert_refuses(units_parse_time, "1M", -EINVAL);
}

static void counts_are_decimal_digits_only(void **state UNUSED)
{
	assert_reads(units_parse_count, "010", 10);
	assert_refuses(units_parse_count, "1K", -EINVAL);
}

static void malformed_numbers_are_refused(void **state UNUSED)
{
	static const char *const texts[] = { "",     "-1",  "+1",  " 1",     "1,000",	  "1.200",
					     "0x10", "1e3", "1.K", "1.2.3K", ".5s",	  "K",
					     "1KK",  "1.s", "1 ",  "1ss",    "1.1234567s" };

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		assert_refuses(units_parse_count, texts[i], -EINVAL);
		assert_refuses(units_parse_size, texts[i], -EINVAL);
		assert_refuses(units_parse_time, texts[i], -EINVAL);
	}
}

static void nothing_wraps_around(void **state UNUSED)
{
	assert_reads(units_parse_count, "18446744073709551615", UINT64_MAX);
	assert_refuses(units_parse_count, "18446744073709551616", -ERANGE);
	assert_refuses(units_parse_size, "17179869184G", -ERANGE);
	assert_refuses(units_parse_time, "18446744073.8s", -ERANGE);
}

static void exact_texts_read_back(void **state UNUSED)
{
	unsigned short seed[3] = { 1, 2, 3 };

	assert_string_equal(units_size_text(8 * MIB).text, "8M");
	assert_string_equal(units_time_text(90 * NS_PER_S).text, "90s");
	for (int i = 0; i < 10000; i++) {
		uint64_t digits = (uint64_t)nrand48(seed) % 5000;
		uint64_t bytes = digits << nrand48(seed) % 50;
		uint64_t ns = digits * (i % 2 ? NS_PER_S : i % 3 * UINT64_C(100));

		assert_reads(units_parse_size, units_size_text(bytes).text, bytes);
		assert_reads(units_parse_time, units_time_text(ns).text, ns);
	}
}

static void measurements_keep_three_digits(void **state UNUSED)
{
	assert_string_equal(units_size_rounded(0).text, "0");
	assert_string_equal(units_size_rounded(999).text, "999");
	assert_string_equal(units_size_rounded(1268777).text, "1.21M");
	assert_string_equal(units_size_rounded(GIB).text, "1G");
	assert_string_equal(units_time_rounded(31540).text, "31.5us");
	assert_string_equal(units_time_rounded(170400000).text, "170ms");
}

static void counts_are_grouped_by_thousands(void **state UNUSED)
{
	assert_string_equal(units_count_text(0).text, "0");
	assert_string_equal(units_count_text(999).text, "999");
	assert_string_equal(units_count_text(1000).text, "1,000");
	assert_string_equal(units_count_text(UINT64_MAX).text, "18,446,744,073,709,551,615");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sizes_take_binary_units_in_any_spelling),
		cmocka_unit_test(times_need_a_unit_unless_zero),
		cmocka_unit_test(counts_are_decimal_digits_only),
		cmocka_unit_test(malformed_numbers_are_refused),
		cmocka_unit_test(nothing_wraps_around),
		cmocka_unit_test(exact_texts_read_back),
		cmocka_unit_test(measurements_keep_three_digits),
		cmocka_unit_test(counts_are_grouped_by_thousands),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
