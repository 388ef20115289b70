/* The limits of docs/limits.md on what is read from the kernel, each met exactly and then passed by
 * one. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "control/bypass/routes.h"
#include "control/filter_guards.h"
#include "core/hub.h"
#include "tests/unit/test_nic/sandbox.h"

/* So that the kernel adds no route of its own meanwhile. */
static void enter_without_ipv6(void)
{
	sandbox_enter();
	shell("echo 1 >/proc/sys/net/ipv6/conf/all/disable_ipv6");
}

/* Runs an ip command for each number, whose high and low bytes stand for its two %d. */
static void ip_for_each(unsigned first, unsigned count, const char *command)
{
	char script[256];

	snprintf(script, sizeof(script),
		 "seq %u %u | awk '{ printf \"%s\\n\", $1 / 256, $1 %% 256 }' | ip -batch -", first,
		 first + count - 1, command);
	shell(script);
}

/* Each call adds others. */
static void add_routes(unsigned count)
{
	static unsigned added;

	ip_for_each(added, count, "route add 10.0.%d.%d dev nic0");
	added += count;
}

static void pass_the_routes_that_a_bypass_follows(void)
{
	static const struct links links;
	struct routes routes = { 0 };

	assert_int_equal(routes_read(&routes, &netlink, &links), 0);
	add_routes(65536 - routes.route_count);
	routes_clear(&routes);
	assert_int_equal(routes_read(&routes, &netlink, &links), 0);
	assert_int_equal(routes.route_count, 65536);
	routes_clear(&routes);
	add_routes(1);
	assert_int_equal(routes_read(&routes, &netlink, &links), -E2BIG);
	assert_int_equal(routes.route_count + routes.rule_count, 0);
}

static void pass_what_moves_with_a_nic(void)
{
	struct snapshot snapshot = snapshot_of("nic0");
	struct error error;

	add_routes(65536 - snapshot.count);
	snapshot_clear(&snapshot);
	snapshot = snapshot_of("nic0");
	assert_int_equal(snapshot.count, 65536);
	snapshot_clear(&snapshot);
	add_routes(1);
	assert_int_equal(snapshot_take(&netlink, stack_of("nic0"), &snapshot, &error), -E2BIG);
	assert_contains(error.text, "nic0 has more than 65536");
}

/* One case, since the routes take a second to add. A bypass also counts other links' routes. */
static void many_routes(UNUSED void **state)
{
	enter_without_ipv6();
	pass_the_routes_that_a_bypass_follows();
	pass_what_moves_with_a_nic();
}

static size_t count_guards(const struct hub *hub)
{
	struct guards *guards = filter_guards_new(hub);
	size_t count = guards->count;

	free(guards);
	return count;
}

/* The sandbox has two addresses already. */
static void addresses_that_xdp_filters_for(UNUSED void **state)
{
	static struct listener listeners[64];
	static struct hub hub = { .listeners = listeners, .open_listeners = UINT64_MAX };

	enter_without_ipv6();
	for (uint16_t i = 0; i < 64; i++) {
		listeners[i] = (struct listener){ .kind = LISTENER_UDP, .endpoint.port = 9000 + i };
		assert_int_equal(ip_parse("0.0.0.0", &listeners[i].endpoint.ip), 0);
	}
	ip_for_each(3, 253, "address add 10.0.%d.%d/32 dev nic0");
	for (size_t addresses = 255; addresses <= 257; addresses++) {
		assert_int_equal(count_guards(&hub), MIN(64 * addresses, 16384));
		ip_for_each((unsigned)addresses + 1, 1, "address add 10.0.%d.%d/32 dev nic0");
	}
}

static void links_on_a_nic(UNUSED void **state)
{
	const char *add = "link add up%d-%d link nic0 type macvlan";
	struct stack *stack;
	struct error error;

	enter_without_ipv6();
	ip_for_each(1, 4095, add);
	assert_int_equal(stack_of("nic0")->count, 4096);
	ip_for_each(4096, 1, add);
	assert_int_equal(stack_read(&netlink, if_nametoindex("nic0"), &stack, &error), -E2BIG);
	assert_contains(error.text, "more than 4095 links stand on");
}

int run_edge_cases(void)
{
	const struct CMUnitTest edges[] = {
		cmocka_unit_test(many_routes),
		cmocka_unit_test(addresses_that_xdp_filters_for),
		cmocka_unit_test(links_on_a_nic),
	};

	return cmocka_run_group_tests(edges, NULL, NULL);
}
