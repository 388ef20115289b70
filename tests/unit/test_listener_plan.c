/* Which slots a reload keeps, fills and gives up. */
#include <errno.h>

#include "control/config/listener_plan.h"
#include "proto/services.h"
#include "tests/unit/support/unit.h"

static struct listener slots[LISTENERS_MAX];

static struct listener on_port(uint16_t port, enum service_id service)
{
	return (struct listener){ .url = "a URL",
				  .service = &services[service],
				  .endpoint.port = port };
}

static int fill_slots(UNUSED void **state)
{
	for (uint16_t i = 0; i < LISTENERS_MAX; i++)
		slots[i] = on_port(i, SERVICE_ECHO);
	return 0;
}

static struct listener_plan plan_for(uint64_t open, uint64_t in_use, const struct listener *wanted,
				     unsigned count)
{
	struct listener_plan plan;
	struct error error;

	assert_int_equal(listener_plan_make(&plan, (struct listener_set){ slots, open }, in_use,
					    listeners_first(wanted, count), &error),
			 0);
	return plan;
}

static void test_order_and_anonymous_access_move_nothing(UNUSED void **state)
{
	struct listener wanted[] = { slots[1], slots[0] };
	struct listener_plan plan;

	wanted[0].anonymous = ANONYMOUS_ALL;
	plan = plan_for(0x3, 0x3, wanted, 2);
	assert_int_equal(plan.kept, 0x3);
	assert_int_equal(plan.added | plan.removed, 0);
	assert_ptr_equal(plan.models[1], &wanted[0]);
}

static void test_a_new_one_avoids_slots_that_are_open_or_in_use(UNUSED void **state)
{
	struct listener wanted[] = { on_port(100, SERVICE_ECHO), on_port(101, SERVICE_ECHO) };
	struct listener_plan plan = plan_for(0x1, 0x4, wanted, 2);

	assert_int_equal(plan.removed, 0x1);
	assert_int_equal(plan.added, 0xa);
	assert_int_equal(plan.fresh, 0xa);
	assert_int_equal(plan.donors[1], NO_DONOR);
}

static void test_another_service_takes_the_sockets_to_another_slot(UNUSED void **state)
{
	struct listener wanted = on_port(1, SERVICE_CHAT);
	struct listener_plan plan = plan_for(0x2, 0, &wanted, 1);

	assert_int_equal(plan.removed, 0x2);
	assert_int_equal(plan.fresh, 0x1);
	assert_int_equal(plan.donors[0], 1);
}

static void test_one_that_returns_needs_no_free_slot(UNUSED void **state)
{
	struct listener_plan plan = plan_for(0, UINT64_MAX, &slots[63], 1);

	assert_int_equal(plan.added, listener_bit(63));
	assert_int_equal(plan.fresh, 0);
}

static void test_with_no_free_slot_the_cause_is_named(UNUSED void **state)
{
	struct listener wanted = on_port(100, SERVICE_ECHO);
	struct listener_plan plan;
	struct error error;

	assert_int_equal(listener_plan_make(&plan, listeners_first(slots, 1), UINT64_MAX,
					    listeners_first(&wanted, 1), &error),
			 -ENOSPC);
	assert_non_null(strstr(error.text, "still have connections"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_order_and_anonymous_access_move_nothing),
		cmocka_unit_test(test_a_new_one_avoids_slots_that_are_open_or_in_use),
		cmocka_unit_test(test_another_service_takes_the_sockets_to_another_slot),
		cmocka_unit_test(test_one_that_returns_needs_no_free_slot),
		cmocka_unit_test(test_with_no_free_slot_the_cause_is_named),
	};

	return cmocka_run_group_tests(tests, fill_slots, NULL);
}
