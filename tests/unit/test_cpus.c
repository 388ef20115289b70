#include <errno.h>
#include <ftw.h>
#include <sched.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

#include "control/config/cpus.h"

static void lists_keep_their_order(void **state UNUSED)
{
	static const int expected[] = { 8, 2, 3, 4, 0 };
	struct cpu_list list;

	assert_int_equal(cpus_parse("8, 2-4,0", &list), 0);
	assert_int_equal(list.count, ARRAY_SIZE(expected));
	assert_memory_equal(list.cpus, expected, sizeof(expected));
	assert_int_equal(cpus_parse("0-255", &list), 0);
	assert_int_equal(list.count, WORKERS_MAX);
}

static void malformed_lists_are_refused(void **state UNUSED)
{
	static const char *const texts[] = {
		"-1", "1-", "2-1", "1,,2", "1-2-3", "0x3", "4294967296"
	};
	struct cpu_list list;

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		assert_int_equal(cpus_parse(texts[i], &list), -EINVAL);
}

static void checking_leaves_the_affinity_alone(void **state UNUSED)
{
	struct cpu_list list = { .cpus = { sched_getcpu() }, .count = 1 };
	cpu_set_t before, given, after;
	struct error error;

	assert_int_equal(sched_getaffinity(0, sizeof(before), &before), 0);
	assert_int_equal(cpus_check(&list, &given, &error), 0);
	assert_true(CPU_EQUAL(&before, &given));
	assert_int_equal(sched_getaffinity(0, sizeof(after), &after), 0);
	assert_true(CPU_EQUAL(&before, &after));
}

static int enter_folder(void **state)
{
	static char folder[] = "/tmp/yodel-cgroup-XXXXXX";

	*state = mkdtemp(folder);
	return !*state || chdir(folder) || mkdir("a", 0700) || mkdir("a/b", 0700);
}

static int remove_one(const char *path, const struct stat *status UNUSED, int kind UNUSED,
		      struct FTW *walk UNUSED)
{
	return remove(path);
}

static int remove_folder(void **state)
{
	return nftw(*state, remove_one, 4, FTW_DEPTH | FTW_PHYS);
}

static unsigned quota_after_writing(const char *path, const char *text)
{
	FILE *file = fopen(path, "w");

	assert_non_null(file);
	fputs(text, file);
	fclose(file);
	return cpus_quota("membership", ".");
}

static void the_tightest_quota_above_us_counts(void **state UNUSED)
{
	assert_int_equal(cpus_quota("membership", "."), WORKERS_MAX);
	assert_int_equal(quota_after_writing("membership", "1:cpu:/x\n0::/a/b\n"), WORKERS_MAX);
	assert_int_equal(quota_after_writing("a/b/cpu.max", "max 100000\n"), WORKERS_MAX);
	assert_int_equal(quota_after_writing("a/b/cpu.max", "800000 100000\n"), 8);
	assert_int_equal(quota_after_writing("a/cpu.max", "175000 50000\n"), 3);
	assert_int_equal(quota_after_writing("cpu.max", "50000 100000\n"), 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lists_keep_their_order),
		cmocka_unit_test(malformed_lists_are_refused),
		cmocka_unit_test(checking_leaves_the_affinity_alone),
		cmocka_unit_test_setup_teardown(the_tightest_quota_above_us_counts, enter_folder,
						remove_folder),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
