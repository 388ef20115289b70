#include "base/histogram.h"
#include "tests/unit/support/dice.h"
#include "tests/unit/support/unit.h"

static int compare(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}

static void an_empty_one_gives_zero(void **state UNUSED)
{
	static struct histogram histogram;

	assert_int_equal(histogram_percentile(&histogram, 0), 0);
	assert_int_equal(histogram_percentile(&histogram, 100), 0);
}

static void the_ends_are_reachable(void **state UNUSED)
{
	static struct histogram histogram;

	histogram_record(&histogram, UINT64_MAX);
	histogram_record(&histogram, 0);
	assert_int_equal(histogram_percentile(&histogram, 50), 0);
	assert_int_equal(histogram_percentile(&histogram, 100), UINT64_MAX);
}

static void one_outlier_in_a_thousand_lies_past_p99_9(void **state UNUSED)
{
	static struct histogram histogram;

	for (unsigned i = 0; i < 999; i++)
		histogram_record(&histogram, 7);
	histogram_record(&histogram, 1000001);
	assert_int_equal(histogram_percentile(&histogram, 99.9), 7);
	assert_int_equal(histogram_percentile(&histogram, 99.99), 1000001);
}

static void percentiles_are_within_one_percent_at_every_scale(void **state UNUSED)
{
	static struct histogram histogram;
	static uint64_t values[10000];
	struct dice dice = dice_seeded(1);

	for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
		dice_fill(&dice, &values[i], sizeof(values[i]));
		values[i] >>= dice_roll(&dice, 64);
		histogram_record(&histogram, values[i]);
	}
	qsort(values, ARRAY_SIZE(values), sizeof(values[0]), compare);
	assert_int_equal(histogram_percentile(&histogram, 0), values[0]);
	for (size_t rank = 1; rank <= ARRAY_SIZE(values); rank += 11) {
		uint64_t found = histogram_percentile(&histogram, (double)rank / 100);

		assert_true(found >= values[rank - 1]);
		assert_true(found - values[rank - 1] <= values[rank - 1] / 100);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_empty_one_gives_zero),
		cmocka_unit_test(the_ends_are_reachable),
		cmocka_unit_test(one_outlier_in_a_thousand_lies_past_p99_9),
		cmocka_unit_test(percentiles_are_within_one_percent_at_every_scale),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
