#include "core/timer.h"
#include "tests/unit/support/dice.h"
#include "tests/unit/support/unit.h"

#define ALARMS 200

struct alarm {
	struct timer timer;
	uint64_t due_ns; /* NEVER while it is not armed */
};

static struct wheel wheel;
static struct alarm alarms[ALARMS];
static uint64_t now_ns;
static unsigned fired;

static void ring(struct timer *timer)
{
	struct alarm *alarm = container_of(timer, struct alarm, timer);

	assert_true(alarm->due_ns <= now_ns);
	alarm->due_ns = NEVER;
	fired++;
}

static int set_up(void **state UNUSED)
{
	now_ns = 123456789;
	fired = 0;
	wheel_init(&wheel, now_ns);
	for (unsigned i = 0; i < ALARMS; i++) {
		timer_init(&alarms[i].timer, ring);
		alarms[i].due_ns = NEVER;
	}
	return 0;
}

static void arm(struct alarm *alarm, uint64_t due_ns)
{
	alarm->due_ns = due_ns;
	wheel_arm(&wheel, &alarm->timer, due_ns);
}

/* From nanoseconds to days, evenly in magnitude. */
static uint64_t random_span_ns(struct dice *dice)
{
	return (uint64_t)(1 + dice_roll(dice, 1000)) << dice_roll(dice, 38);
}

static void timers_fire_neither_early_nor_a_tick_late(void **state UNUSED)
{
	struct dice dice = dice_seeded(1);

	for (unsigned step = 0; step < 50000; step++) {
		struct alarm *alarm = &alarms[dice_roll(&dice, ALARMS)];

		arm(alarm, now_ns + random_span_ns(&dice));
		if (dice_chance(&dice, 10)) {
			timer_cancel(&alarm->timer);
			alarm->due_ns = NEVER;
		}
		now_ns += random_span_ns(&dice) >> 10;
		wheel_advance(&wheel, now_ns, UINT32_MAX);
		for (unsigned i = 0; i < ALARMS; i++) {
			assert_true(alarms[i].due_ns > now_ns - NS_PER_MS);
			assert_true(alarms[i].due_ns == NEVER ||
				    wheel_next_ns(&wheel) < alarms[i].due_ns + NS_PER_MS);
		}
	}
	assert_true(fired > 10000);
}

static void a_long_wait_takes_few_wake_ups(void **state UNUSED)
{
	unsigned wake_ups = 0;

	arm(&alarms[0], now_ns + 86400 * NS_PER_S);
	for (; wheel_next_ns(&wheel) != NEVER; wake_ups++) {
		now_ns = wheel_next_ns(&wheel);
		wheel_advance(&wheel, now_ns, UINT32_MAX);
	}
	assert_int_equal(fired, 1);
	assert_in_range(wake_ups, 1, WHEEL_LEVELS);
}

static void a_mass_expiry_keeps_to_the_budget(void **state UNUSED)
{
	for (unsigned i = 0; i < ALARMS; i++)
		arm(&alarms[i], now_ns + 1);
	now_ns += NS_PER_MS;
	wheel_advance(&wheel, now_ns, 50);
	assert_int_equal(fired, 50);
	assert_true(wheel_next_ns(&wheel) <= now_ns);
	wheel_advance(&wheel, now_ns, ALARMS);
	assert_int_equal(fired, ALARMS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(timers_fire_neither_early_nor_a_tick_late, set_up),
		cmocka_unit_test_setup(a_long_wait_takes_few_wake_ups, set_up),
		cmocka_unit_test_setup(a_mass_expiry_keeps_to_the_budget, set_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
