/* Requests for static files: a path, and then a line for each header that sets a condition. */
#include <limits.h>

#include "base/ascii.h"
#include "proto/http/date.h"
#include "proto/http/static_conditions.h"
#include "proto/http/static_path.h"
#include "tests/fuzz/fuzz.h"

/* No name may be hidden or lead upwards. */
static void check_path(struct bytes target)
{
	char path[PATH_MAX];
	struct writer out = writer_over(path, sizeof(path));

	if (!target.len || target.data[0] != '/' || static_path(&out, target))
		return;
	assert_int_equal(strlen(path) + 1, out.len);
	assert_true(path[0] != '/');
	assert_true(path[0] != '.' || strncmp(path, ".well-known", strlen(".well-known")) == 0);
	assert_null(strstr(path, "/."));
	assert_non_null(static_type(path));
}

static void check_date(struct bytes text)
{
	int64_t first_s, second_s;

	if (!http_date_parse(text, &first_s))
		return;
	assert_true(http_date_parse(bytes_of_text(http_date_text(first_s).text), &second_s));
	assert_int_equal(second_s, http_date_clamp(first_s));
}

static void check_selection(const struct bytes *conditions, uint64_t size)
{
	const struct file file = { .size = size, .modified_s = RIG_START_WALL_S };
	struct selection selection = static_select(conditions, &file);

	assert_true(selection.offset <= size && selection.len <= size - selection.offset);
	assert_true(selection.status != HTTP_STATUS_PARTIAL_CONTENT || selection.len > 0);
	assert_true(selection.status != HTTP_STATUS_OK || selection.len == size);
}

void fuzz_static(struct bytes input)
{
	static const uint64_t sizes[] = { 0, 1, 1000, INT64_MAX };
	EXACT struct bytes target = exact_copy(ascii_split(&input, '\n'));
	struct bytes conditions[CONDITION_COUNT];

	check_path(target);
	for (enum condition i = 0; i < CONDITION_COUNT; i++) {
		conditions[i] = exact_copy(ascii_split(&input, '\n'));
		check_date(conditions[i]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		check_selection(conditions, sizes[i]);
	for (enum condition i = 0; i < CONDITION_COUNT; i++)
		exact_free(&conditions[i]);
}
