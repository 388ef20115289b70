/* The software, on a clock that the test moves. */
#include "filter/meter.h"
#include "tests/unit/test_filter/gate.h"

#define REMOTE "198.51.100.2" /* where the rig's clients are, unless they are local */

static unsigned admitted(uint32_t source, unsigned count)
{
	const struct ip ip = ip_from_v4(&source);
	unsigned passed = 0;

	while (count--)
		passed += screen_admits_datagram(rig_shard(&gate.rig, count % 2), &ip);
	return passed;
}

static void the_rate_refills_evenly_up_to_a_second(UNUSED void **state)
{
	gate_open(false);
	filter_set_rate(gate.filter, NULL, 100);
	assert_int_equal(admitted(1, 1000), 100);
	gate.rig.now_ns += 250 * NS_PER_MS;
	assert_int_equal(admitted(1, 1000), 25);
	gate.rig.now_ns += 60 * NS_PER_S;
	assert_int_equal(admitted(1, 1000), 100);
	filter_set_rate(gate.filter, NULL, 1000);
	gate.rig.now_ns += 100 * NS_PER_MS;
	assert_int_equal(admitted(1, 1000), 100);
}

static void a_crowd_of_sources_neither_suffers_nor_frees_a_flooder(UNUSED void **state)
{
	gate_open(false);
	filter_set_rate(gate.filter, NULL, 10);
	assert_int_equal(admitted(1, 20), 10);
	for (uint32_t source = 2; source < 8 * METER_SETS * METER_WAYS; source++)
		assert_int_equal(admitted(source, 1), 1);
	assert_int_equal(admitted(1, 20), 0);
}

static void a_connection_over_the_rate_waits_and_loses_nothing(UNUSED void **state)
{
	struct rig *rig = &gate.rig;
	struct rig_stream *client;

	gate_open(false);
	filter_set_rate(gate.filter, NULL, 2);
	client = rig_connect(rig, 0, RIG_ECHO_TCP, false);
	assert_string_equal(rig_say(rig, client, "a"), "a");
	assert_string_equal(rig_say(rig, client, "b"), "");
	assert_string_equal(rig_say(rig, client, "c"), "");
	assert_false(stream_wants_input(&client->stream));
	assert_null(rig_connect(rig, 1, RIG_ECHO_TCP, false));
	rig_advance(rig, 490 * NS_PER_MS);
	assert_string_equal(rig_take(client), "");
	rig_advance(rig, 20 * NS_PER_MS);
	assert_string_equal(rig_take(client), "bc");
	assert_true(stream_wants_input(&client->stream));
	assert_int_equal(rig_count(rig, filter_pauses), 1);
	assert_int_equal(rig_count(rig, refused_filter_rate), 1);
}

static void a_new_rule_cuts_off_its_sources_a_few_in_each_turn(UNUSED void **state)
{
	static struct rig_stream *clients[3000];
	struct rig *rig = &gate.rig;

	gate_open(false);
	for (size_t i = 0; i < ARRAY_SIZE(clients); i++)
		clients[i] = rig_connect(rig, 0, RIG_ECHO_TCP, i % 3 == 0);
	gate_rule(RULE_DENY, REMOTE);
	rig_advance(rig, NS_PER_MS);
	assert_in_range(rig_count(rig, closed_filter), 1, 1024);
	rig_advance(rig, 10 * NS_PER_MS);
	for (size_t i = 0; i < ARRAY_SIZE(clients); i++)
		assert_int_equal(clients[i]->is_gone, i % 3 != 0);
	assert_int_equal(rig_count(rig, closed_filter), 2000);
	assert_null(rig_connect(rig, 0, RIG_ECHO_TCP, false));
}

static void a_set_that_would_be_too_large_changes_nothing(UNUSED void **state)
{
	static struct rule changes[RULES_MAX];
	struct rule one_more = { .prefix = prefix_of("::/0") };
	struct error error;

	gate_open(false);
	for (uint32_t i = 0; i < RULES_MAX; i++)
		changes[i].prefix = (struct prefix){ ip_from_v4(&(uint32_t){ htonl(i) }), IP_BITS };
	assert_int_equal(filter_change(gate.filter, NULL, changes, RULES_MAX, &error), 0);
	assert_int_not_equal(filter_change(gate.filter, NULL, &one_more, 1, &error), 0);
	assert_contains(error.text, "at most 250,000");
	assert_int_equal(filter_rules(gate.filter)->count, RULES_MAX);
	assert_true(gate_admits(frame_make(.to = OUR_IPV6)));
}

int run_session_cases(void)
{
	const struct CMUnitTest sessions[] = {
		gate_test(the_rate_refills_evenly_up_to_a_second),
		gate_test(a_crowd_of_sources_neither_suffers_nor_frees_a_flooder),
		gate_test(a_connection_over_the_rate_waits_and_loses_nothing),
		gate_test(a_new_rule_cuts_off_its_sources_a_few_in_each_turn),
		gate_test(a_set_that_would_be_too_large_changes_nothing),
	};

	return cmocka_run_group_tests(sessions, NULL, NULL);
}
