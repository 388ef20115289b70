/* Lets the test runner list a unit program's cases and run each in a process of its own, so that a
 * crash or a leak is charged to one case. The linker sends cmocka_run_group_tests() here.
 *
 *   UNIT_LIST=1            prints GROUP.CASE for each case, and runs none
 *   UNIT_CASE=GROUP.CASE   runs that case alone
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

typedef int group_runner(const char *group, const struct CMUnitTest *cases, size_t count,
			 CMFixtureFunction setup, CMFixtureFunction teardown);

group_runner run_in_cmocka __asm__("__real__cmocka_run_group_tests");
group_runner run_chosen __asm__("__wrap__cmocka_run_group_tests");

int run_chosen(const char *group, const struct CMUnitTest *cases, size_t count,
	       CMFixtureFunction setup, CMFixtureFunction teardown)
{
	const char *chosen = getenv("UNIT_CASE");
	int failures = 0;

	if (!chosen && !getenv("UNIT_LIST"))
		return run_in_cmocka(group, cases, count, setup, teardown);
	for (size_t i = 0; i < count; i++) {
		char name[256];

		snprintf(name, sizeof(name), "%s.%s", group, cases[i].name);
		if (!chosen)
			puts(name);
		else if (strcmp(name, chosen) == 0)
			failures += run_in_cmocka(group, &cases[i], 1, setup, teardown);
	}
	return failures;
}
