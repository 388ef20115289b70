/* Runs at the top of the tree. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/macros.h"
#include "control/reference.h"

/* The caller frees `fresh`. */
static int refresh(const char *page, char **fresh)
{
	size_t len;
	FILE *in = fmemopen((char *)page, strlen(page), "r"), *out = open_memstream(fresh, &len);
	int tables = reference_refresh(in, out);

	fclose(in);
	fclose(out);
	return tables;
}

static void assert_is_current(const char *path)
{
	FILE *file = fopen(path, "r");
	char *page = NULL, *fresh;
	size_t capacity;

	assert_non_null(file);
	assert_true(getdelim(&page, &capacity, '\0', file) > 0);
	fclose(file);
	assert_int_equal(refresh(page, &fresh), 1);
	if (strcmp(page, fresh) != 0)
		fail_msg("%s differs from the code's table; run 'make docs'", path);
	free(page);
	free(fresh);
}

static void the_docs_have_the_tables_of_the_code(void **state UNUSED)
{
	assert_is_current("docs/configuration.md");
	assert_is_current("docs/control.md");
	assert_is_current("docs/counters.md");
}

static void only_the_table_is_replaced(void **state UNUSED)
{
	char *fresh;

	assert_int_equal(refresh("A\n<!-- generated: counters -->\nSTALE\n<!-- end -->\nZ", &fresh),
			 1);
	assert_ptr_equal(strstr(fresh, "A\n<!-- generated: counters -->\n| Counter |"), fresh);
	assert_non_null(strstr(fresh, "| `sessions_opened` |"));
	assert_non_null(strstr(fresh, "|\n<!-- end -->\nZ"));
	assert_null(strstr(fresh, "STALE"));
	free(fresh);
}

static void bad_markers_are_refused(void **state UNUSED)
{
	char *fresh;

	assert_int_equal(refresh("<!-- generated: keys -->\nthe rest of the page\n", &fresh),
			 -EINVAL);
	free(fresh);
	assert_int_equal(refresh("<!-- generated: locks -->\n<!-- end -->\n", &fresh), -EINVAL);
	free(fresh);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_docs_have_the_tables_of_the_code),
		cmocka_unit_test(only_the_table_is_replaced),
		cmocka_unit_test(bad_markers_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
