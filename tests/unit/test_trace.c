#include <stdio.h>
#include <string.h>

#include "base/bytes.h"
#include "control/trace/report.h"
#include "tests/unit/support/dice.h"
#include "tests/unit/support/unit.h"

#define US NS_PER_US
#define MS NS_PER_MS
#define START (1 * NS_PER_S)

#define assert_causes(sample, ...) compare_causes(sample, (uint64_t[CAUSE_COUNT]){ __VA_ARGS__ })

static void compare_causes(struct sample sample, const uint64_t expected[CAUSE_COUNT])
{
	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
		assert_int_equal(sample.cause_ns[cause], expected[cause]);
}

static int set_up(void **state)
{
	struct tally *tally = *state = tally_new(2);

	for (uint16_t worker = 0; worker < 2; worker++)
		tally_add(tally, &(struct trace_event){ .at_ns = START, .worker = worker });
	return 0;
}

static int tear_down(void **state)
{
	free(*state);
	return 0;
}

static struct timeline *timeline_of(void **state)
{
	return &((struct tally *)*state)->workers[0].timeline;
}

/* Times are from START. */
static uint64_t enter(void **state, enum trace_state next, uint64_t at)
{
	return timeline_enter(timeline_of(state), next, START + at);
}

static struct sample turn(void **state, uint64_t arrived, uint64_t began, uint64_t ended)
{
	struct trace_turn taken = { .arrived_ns = START + arrived, .began_ns = START + began };

	return timeline_end_turn(timeline_of(state), &taken, START + ended);
}

static void every_state_has_its_cause(void **state)
{
	struct sample sample;

	enter(state, TRACE_ASLEEP, 10);
	enter(state, TRACE_WOKEN, 101);
	assert_int_equal(enter(state, TRACE_RUNNING, 103), 2);
	enter(state, TRACE_STOPPED, 107);
	enter(state, TRACE_WOKEN, 115);
	enter(state, TRACE_RUNNING, 115);
	enter(state, TRACE_PREEMPTED, 131);
	assert_int_equal(enter(state, TRACE_RUNNING, 163), 32);
	enter(state, TRACE_ASLEEP, 163);
	enter(state, TRACE_WOKEN, 227);
	enter(state, TRACE_RUNNING, 227);
	sample = turn(state, 100, 115, 227);
	assert_int_equal(sample.latency_ns, 127);
	assert_causes(sample, [CAUSE_DELIVERY] = 1, [CAUSE_WAKE_UP] = 2, [CAUSE_BACKLOG] = 4,
		      [CAUSE_STOPPED] = 8, [CAUSE_COMPUTING] = 16, [CAUSE_PREEMPTED] = 32,
		      [CAUSE_BLOCKED] = 64);
}

static void only_the_first_wake_up_of_a_sleeper_counts(void **state)
{
	enter(state, TRACE_WOKEN, 5);
	enter(state, TRACE_ASLEEP, 10);
	enter(state, TRACE_WOKEN, 20);
	enter(state, TRACE_WOKEN, 25);
	assert_int_equal(enter(state, TRACE_RUNNING, 30), 10);
	assert_causes(turn(state, 0, 30, 30), [CAUSE_BACKLOG] = 10, [CAUSE_DELIVERY] = 10,
		      [CAUSE_WAKE_UP] = 10);
}

static void a_wait_behind_short_turns_is_a_backlog(void **state)
{
	struct sample sample;

	for (uint64_t at = 0; at < 50 * MS; at += 500 * US)
		sample = turn(state, 0, at, at + 500 * US);
	assert_causes(sample, [CAUSE_BACKLOG] = 49500 * US, [CAUSE_COMPUTING] = 500 * US);
}

static void a_wait_behind_a_long_turn_is_that_turns_work(void **state)
{
	turn(state, 0, 0, 40 * MS);
	turn(state, 5 * MS, 40 * MS, 40 * MS + 100 * US);
	assert_causes(turn(state, 10 * MS, 40 * MS + 100 * US, 40 * MS + 300 * US),
		      [CAUSE_COMPUTING] = 30 * MS + 200 * US, [CAUSE_BACKLOG] = 100 * US);
}

static void being_preempted_does_not_make_a_turn_long(void **state)
{
	enter(state, TRACE_PREEMPTED, 10 * US);
	enter(state, TRACE_RUNNING, 10 * US + 9 * MS);
	turn(state, 0, 0, 9 * MS + 30 * US);
	assert_causes(turn(state, 0, 9 * MS + 30 * US, 9 * MS + 30 * US),
		      [CAUSE_PREEMPTED] = 9 * MS, [CAUSE_BACKLOG] = 30 * US);
}

static void untimed_input_is_not_charged_for_idle_time(void **state)
{
	struct trace_turn spinning = { .polled_ns = START + 990, .began_ns = START + 1000 };
	struct trace_turn woken = { .polled_ns = START + 1005, .began_ns = START + 5030 };

	assert_int_equal(timeline_end_turn(timeline_of(state), &spinning, START + 1005).latency_ns,
			 15);
	enter(state, TRACE_ASLEEP, 1010);
	enter(state, TRACE_WOKEN, 5000);
	enter(state, TRACE_RUNNING, 5030);
	assert_causes(timeline_end_turn(timeline_of(state), &woken, START + 5035),
		      [CAUSE_WAKE_UP] = 30, [CAUSE_COMPUTING] = 5);
}

static void a_turn_makes_up_for_a_lost_return_to_the_cpu(void **state)
{
	enter(state, TRACE_PREEMPTED, 10);
	assert_causes(turn(state, 20, 20, 30), [CAUSE_COMPUTING] = 10);
}

static void nothing_from_before_the_trace_counts(void **state)
{
	assert_int_equal(turn(state, -500, 10, 20).latency_ns, 20);
}

/* Long enough for both of the timeline's rings to wrap, with waits that outreach them. */
static void the_causes_always_add_up(void **state)
{
	struct dice dice = dice_seeded(8);
	uint64_t now = 0;

	for (unsigned i = 0; i < 20000; i++) {
		uint64_t began = now += dice_roll(&dice, MS), sum = 0;
		uint64_t age = (uint64_t)dice_roll(&dice, MS) << dice_roll(&dice, 16);
		struct sample sample;

		while (dice_chance(&dice, 60))
			enter(state, dice_roll(&dice, TRACE_STATES), now += dice_roll(&dice, MS));
		now += dice_roll(&dice, MS);
		sample = turn(state, now - MIN(age, now), began, now);
		assert_int_equal(sample.latency_ns, MIN(age, now));
		for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
			assert_true(sample.cause_ns[cause] <= sample.latency_ns);
			sum += sample.cause_ns[cause];
		}
		assert_int_equal(sum, sample.latency_ns);
	}
}

struct load {
	uint64_t queued, stopped, preempted, computing, depth;
	const char *rival;
	uint16_t worker;
};

static void add_pause(struct tally *tally, struct trace_event *event, enum trace_state pause,
		      uint64_t ns)
{
	event->state = (uint8_t)pause;
	tally_add(tally, event);
	event->at_ns += ns;
	event->state = TRACE_RUNNING;
	tally_add(tally, event);
}

static void add_turns(struct tally *tally, unsigned count, struct load load)
{
	while (count--) {
		uint64_t arrived_ns = START * (tally->latency.count + 2);
		struct trace_event event = { .at_ns = arrived_ns + load.queued,
					     .worker = load.worker };

		bytes_copy(event.rival, bytes_of_text(load.rival ? load.rival : ""));
		add_pause(tally, &event, TRACE_STOPPED, load.stopped);
		add_pause(tally, &event, TRACE_PREEMPTED, load.preempted);
		event.is_turn = true;
		event.turn = (struct trace_turn){ .arrived_ns = arrived_ns,
						  .began_ns = event.at_ns,
						  .depth = load.depth };
		event.at_ns += load.computing;
		tally_add(tally, &event);
	}
}

static void assert_verdict(const struct tally *tally, const char *part, const char *cause,
			   const char *summary)
{
	json_auto_t *report = trace_report(tally);
	const json_t *verdict = json_object_get(report, "verdict");

	assert_string_equal(json_string_value(json_object_get(verdict, "part")), part);
	assert_string_equal(json_string_value(json_object_get(verdict, "cause")), cause);
	assert_non_null(strstr(json_string_value(json_object_get(verdict, "summary")), summary));
}

static void the_tail_is_the_slowest_hundredth_by_time(void **state)
{
	struct breakdown tail;

	add_turns(*state, 995, (struct load){ .computing = 100 * US });
	add_turns(*state, 5, (struct load){ .preempted = 900 * US });
	tail = tally_tail(*state);
	assert_int_equal(tail.samples, 10);
	assert_int_equal(tail.cause_ns[CAUSE_PREEMPTED], 4500 * US);
	assert_int_equal(tail.cause_ns[CAUSE_COMPUTING], 500 * US);
	assert_verdict(*state, "cpu", "preempted", "90% of the tail is waiting for the CPU");
}

static void the_verdict_is_from_the_largest_part(void **state)
{
	add_turns(*state, 1, (struct load){ .queued = 35, .stopped = 25, .computing = 40 });
	assert_verdict(*state, "kernel", "backlog", "60% of the tail is waiting in the kernel");
}

static void assert_field(const json_t *report, const char *name, const char *expected)
{
	char *text = json_dumps(json_object_get(report, name), JSON_COMPACT | JSON_ENCODE_ANY);

	assert_string_equal(text, expected);
	free(text);
}

#define ONLY(ns) \
	"\"samples\":1,\"p50_ns\":" #ns ",\"p99_ns\":" #ns ",\"p999_ns\":" #ns ",\"max_ns\":" #ns

static void samples_are_grouped_by_depth_and_by_worker(void **state)
{
	json_auto_t *report = NULL;

	add_turns(*state, 1, (struct load){ .computing = 10, .depth = 7 });
	add_turns(*state, 1, (struct load){ .preempted = 90, .depth = 70000, .worker = 1 });
	add_turns(*state, 1, (struct load){ .computing = 50, .worker = 2 }); /* there is none */
	report = trace_report(*state);
	assert_field(
		report, "depths",
		"[{\"from\":4,\"to\":7," ONLY(10) "},{\"from\":1024,\"to\":null," ONLY(90) "}]");
	assert_field(report, "workers",
		     "[{" ONLY(10) ",\"cpu_wait_ns\":0},{" ONLY(90) ",\"cpu_wait_ns\":90}]");
}

static void no_samples_give_no_verdict(void **state)
{
	json_auto_t *report = trace_report(*state);

	assert_field(report, "verdict", "null");
	assert_field(report, "tail", "null");
	assert_field(report, "rival", "null");
}

static void a_crowd_of_small_rivals_hides_no_large_one(void **state)
{
	for (unsigned i = 0; i < 3 * RIVALS_MAX; i++) {
		char name[TRACE_NAME_BYTES];

		snprintf(name, sizeof(name), "small%u", i);
		add_turns(*state, 1, (struct load){ .preempted = 10, .rival = name });
		add_turns(*state, i > RIVALS_MAX, (struct load){ .preempted = 20, .rival = "hog" });
	}
	assert_string_equal(tally_main_rival(*state)->name, "hog");
	assert_int_equal(tally_main_rival(*state)->ns, 20 * (2 * RIVALS_MAX - 1));
}

#define test(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		test(every_state_has_its_cause),
		test(only_the_first_wake_up_of_a_sleeper_counts),
		test(a_wait_behind_short_turns_is_a_backlog),
		test(a_wait_behind_a_long_turn_is_that_turns_work),
		test(being_preempted_does_not_make_a_turn_long),
		test(untimed_input_is_not_charged_for_idle_time),
		test(a_turn_makes_up_for_a_lost_return_to_the_cpu),
		test(nothing_from_before_the_trace_counts),
		test(the_causes_always_add_up),
		test(the_tail_is_the_slowest_hundredth_by_time),
		test(the_verdict_is_from_the_largest_part),
		test(samples_are_grouped_by_depth_and_by_worker),
		test(no_samples_give_no_verdict),
		test(a_crowd_of_small_rivals_hides_no_large_one),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
