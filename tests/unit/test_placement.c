#include <setjmp.h>
#include <stdarg.h>

#include "control/placement.h"

#include <cmocka.h>

static cpu_set_t range(int first, int last)
{
	cpu_set_t cpus = { 0 };

	for (int cpu = first; cpu <= last; cpu++)
		CPU_SET(cpu, &cpus);
	return cpus;
}

static void assert_chosen(struct placement placement, cpu_set_t allowed, unsigned workers,
			  const char *text)
{
	struct cpu_list chosen = placement_choose(&placement, &allowed, workers), expected;

	assert_int_equal(cpus_parse(text, &expected), 0);
	assert_int_equal(chosen.count, expected.count);
	assert_memory_equal(chosen.cpus, expected.cpus, expected.count * sizeof(int));
}

static void workers_stay_on_the_nics_node(void **state UNUSED)
{
	assert_chosen((struct placement){ 1, range(4, 7) }, range(0, 7), 0, "4-7");
	assert_chosen((struct placement){ 1, range(4, 7) }, range(0, 5), 0, "4-5");
	assert_chosen((struct placement){ 1, range(4, 7) }, range(0, 7), 4, "4-7");
}

static void a_node_beyond_the_most_workers_is_found(void **state UNUSED)
{
	assert_chosen((struct placement){ 1, range(96, 191) }, range(0, 191), 0, "96-159");
}

static void other_nodes_take_what_does_not_fit(void **state UNUSED)
{
	assert_chosen((struct placement){ 1, range(4, 7) }, range(0, 7), 5, "4-7,0-3");
	assert_chosen((struct placement){ 1, range(4, 7) }, range(0, 3), 0, "0-3");
	assert_chosen(placement_on(NO_NODE), range(2, 5), 0, "2-5");
}

static void only_a_cpu_that_has_a_worker_strays(void **state UNUSED)
{
	struct placement second = { 1, range(4, 7) }, none = placement_on(NO_NODE);
	struct cpu_list cpus = { { 4, 5, 0 }, 3 };

	assert_int_equal(placement_find_stray(&second, &cpus, 2), -1);
	assert_int_equal(placement_find_stray(&second, &cpus, 3), 0);
	assert_int_equal(placement_find_stray(&none, &cpus, 3), -1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(workers_stay_on_the_nics_node),
		cmocka_unit_test(a_node_beyond_the_most_workers_is_found),
		cmocka_unit_test(other_nodes_take_what_does_not_fit),
		cmocka_unit_test(only_a_cpu_that_has_a_worker_strays),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
