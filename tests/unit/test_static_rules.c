/* What a request for a static file means: its path, its dates and its conditions. */
#include <errno.h>
#include <limits.h>
#include <time.h>

#include "proto/http/date.h"
#include "proto/http/static_conditions.h"
#include "proto/http/static_path.h"
#include "tests/unit/support/dice.h"
#include "tests/unit/support/unit.h"

#define ETAG "\"2ebc98a1-5-a\""
#define BEFORE "Sun, 06 Nov 1994 08:49:36 GMT"
#define THEN "Sun, 06 Nov 1994 08:49:37 GMT"

static const struct file ten_bytes = { .size = 10, .modified_s = 784111777, .modified_ns = 5 };

static int resolve(const char *target, char path[PATH_MAX])
{
	struct writer out = writer_over(path, PATH_MAX);

	return static_path(&out, bytes_of_text(target));
}

static void a_path_is_decoded_and_a_folder_gets_its_index(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{ "/", "index.html" },
		{ "/a/b/", "a/b/index.html" },
		{ "/a%20b+c%C3%a9..", "a b+c\xc3\xa9.." },
		{ "/%252e%252e/a", "%2e%2e/a" },
		{ "/.well-known/a", ".well-known/a" },
	};
	char path[PATH_MAX];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(resolve(cases[i][0], path), 0);
		assert_string_equal(path, cases[i][1]);
	}
	assert_int_equal(resolve("/a%2", path), -EINVAL);
	assert_int_equal(resolve("/a/.well-known/b", path), -ENOENT);
	assert_string_equal(static_type("a.b/c.WASM"), "application/wasm");
	assert_string_equal(static_type("a.html/c"), "application/octet-stream");
}

static void no_spelling_gives_a_dotted_or_absolute_path(void **state UNUSED)
{
	static const char *const pieces[] = {
		"/", "/", ".", "a", "a", "%2e", "%2F", "%00", "%", "2"
	};
	struct dice dice = dice_seeded(7);
	unsigned accepted = 0;

	for (unsigned round = 0; round < 200000; round++) {
		char target[64] = "/", path[PATH_MAX];
		struct writer out = writer_over(target + 1, sizeof(target) - 2);

		for (uint64_t left = dice_roll(&dice, 10); left; left--)
			writer_text(&out, pieces[dice_roll(&dice, ARRAY_SIZE(pieces))]);
		if (resolve(target, path))
			continue;
		accepted++;
		assert_true(path[0] && path[0] != '/' && path[0] != '.');
		assert_false(strstr(path, "/.") || strstr(path, "//"));
		assert_false(strstr(target, "%2F") || strstr(target, "%00"));
	}
	assert_true(accepted > 1000);
}

static void assert_parses_as(const char *text, time_t expected_s)
{
	int64_t time_s;

	assert_true(http_date_parse(bytes_of_text(text), &time_s));
	assert_int_equal(time_s, expected_s);
}

static void dates_agree_with_the_c_library(void **state UNUSED)
{
	struct dice dice = dice_seeded(8);

	for (unsigned round = 0; round < 100000; round++) {
		time_t time_s =
			(time_t)dice_roll(&dice, 2932897) * 86400 + (time_t)dice_roll(&dice, 86400);
		char text[64];
		struct tm parts;

		strftime(text, sizeof(text), "%a, %d %b %Y %T GMT", gmtime_r(&time_s, &parts));
		assert_string_equal(http_date_text(time_s).text, text);
		assert_parses_as(text, time_s);
		strftime(text, sizeof(text), "%a %b %e %T %Y", &parts);
		assert_parses_as(text, time_s);
	}
	assert_parses_as("Sunday, 06-Nov-94 08:49:37 GMT", 784111777);
	assert_string_equal(http_date_text(-1).text, "Thu, 01 Jan 1970 00:00:00 GMT");
	assert_string_equal(http_date_text(INT64_MAX).text, "Fri, 31 Dec 9999 23:59:59 GMT");
}

static struct selection select_with(enum condition condition, const char *value,
				    enum condition other, const char *other_value)
{
	struct bytes conditions[CONDITION_COUNT] = { 0 };

	conditions[other] = bytes_of_text(other_value);
	conditions[condition] = bytes_of_text(value);
	return static_select(conditions, &ten_bytes);
}

static void one_range_is_honoured_and_anything_else_ignored(void **state UNUSED)
{
	static const struct {
		const char *range;
		struct selection expected;
	} cases[] = {
		{ "bytes=0-0", { 206, 0, 1 } },
		{ "Bytes=9-", { 206, 9, 1 } },
		{ "bytes=-3", { 206, 7, 3 } },
		{ "bytes=-11", { 206, 0, 10 } },
		{ "bytes=4-18446744073709551620", { 206, 4, 6 } },
		{ "bytes=18446744073709551616-", { 416, 0, 0 } },
		{ "bytes=10-10", { 416, 0, 0 } },
		{ "bytes=-0", { 416, 0, 0 } },
		{ "bytes=5-4", { 200, 0, 10 } },
		{ "bytes=-", { 200, 0, 10 } },
		{ "bytes=3", { 200, 0, 10 } },
		{ "bytes=0-1,3-4", { 200, 0, 10 } },
		{ "lines=0-1", { 200, 0, 10 } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct selection got =
			select_with(CONDITION_RANGE, cases[i].range, CONDITION_IF_RANGE, "");

		assert_int_equal(got.status, cases[i].expected.status);
		assert_int_equal(got.offset, cases[i].expected.offset);
		assert_int_equal(got.len, cases[i].expected.len);
	}
}

#define status_with(first, first_value, second, second_value) \
	select_with(CONDITION_##first, first_value, CONDITION_##second, second_value).status

static void conditions_are_judged_in_the_standard_order(void **state UNUSED)
{
	assert_string_equal(static_etag(&ten_bytes).text, ETAG);
	assert_int_equal(status_with(NONE_MATCH, "\"x\", W/" ETAG, MODIFIED_SINCE, BEFORE), 304);
	assert_int_equal(status_with(NONE_MATCH, "\"x\"", MODIFIED_SINCE, THEN), 200);
	assert_int_equal(status_with(NONE_MATCH, "*", RANGE, "bytes=99-"), 304);
	assert_int_equal(status_with(MODIFIED_SINCE, THEN, RANGE, ""), 304);
	assert_int_equal(status_with(MODIFIED_SINCE, BEFORE, RANGE, ""), 200);
	assert_int_equal(status_with(MODIFIED_SINCE, THEN "; length=10", RANGE, ""), 200);
	assert_int_equal(status_with(MODIFIED_SINCE, "Sun, 99 Nov 1994 08:49:37 GMT", RANGE, ""),
			 200);
	assert_int_equal(status_with(MATCH, ETAG, UNMODIFIED_SINCE, BEFORE), 200);
	assert_int_equal(status_with(MATCH, "W/" ETAG, NONE_MATCH, ETAG), 412);
	assert_int_equal(status_with(UNMODIFIED_SINCE, BEFORE, RANGE, ""), 412);
	assert_int_equal(status_with(UNMODIFIED_SINCE, THEN, RANGE, ""), 200);
	assert_int_equal(status_with(IF_RANGE, ETAG, RANGE, "bytes=1-"), 206);
	assert_int_equal(status_with(IF_RANGE, THEN, RANGE, "bytes=1-"), 206);
	assert_int_equal(status_with(IF_RANGE, "W/" ETAG, RANGE, "bytes=1-"), 200);
	assert_int_equal(status_with(IF_RANGE, BEFORE, RANGE, "bytes=99-"), 200);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_path_is_decoded_and_a_folder_gets_its_index),
		cmocka_unit_test(no_spelling_gives_a_dotted_or_absolute_path),
		cmocka_unit_test(dates_agree_with_the_c_library),
		cmocka_unit_test(one_range_is_honoured_and_anything_else_ignored),
		cmocka_unit_test(conditions_are_judged_in_the_standard_order),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
