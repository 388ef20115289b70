/* What `yodeld --check` says of the bypass's options. */
#include "control/bypass.h"
#include "tests/unit/support/frames.h"
#include "tests/unit/support/unit.h"

#define MEMIF "net_memif0,role=server"

/* The complaint about serving one UDP listener, or "ok". */
static const char *check(enum bypass_path path, const char *interface, const char *device,
			 const char *addresses, const char *listening_on)
{
	static struct error error;
	const struct bypass_options options = { interface, device, addresses, "" };
	const struct listener listeners[] = {
		{ .kind = LISTENER_TCP, .endpoint = { ip_of("0.0.0.0"), OUR_PORT } },
		{ .kind = LISTENER_UDP, .endpoint = { ip_of(listening_on), OUR_PORT } },
	};

	return bypass_check(&options, path, listeners, 2, &error) ? error.text : "ok";
}

static void test_a_bypass_needs_an_interface_and_a_udp_listener(UNUSED void **state)
{
	assert_string_equal(check(BYPASS_SOCKETS, "", "", "", "127.0.0.1"), "ok");
	assert_string_equal(check(BYPASS_XDP, "eth0", "", "", "::"), "ok");
	assert_string_equal(check(BYPASS_DPDK, "eth0", "", "", OUR_IPV4), "ok");
	assert_contains(check(BYPASS_XDP, "", "", "", OUR_IPV4), "set bypass.interface");
	assert_contains(check(BYPASS_XDP, "eth0", "", "", "127.0.0.1"), "never on loopback");
	assert_contains(check(BYPASS_DPDK, "eth0", "", "", "::1"),
			"dpdk mode has nothing to serve");
	assert_contains(check(BYPASS_SOCKETS, "sixteen-letters-", "", "", "::"), "too long");
}

static void test_a_device_needs_a_listener_on_its_address(UNUSED void **state)
{
	assert_string_equal(check(BYPASS_DPDK, "", MEMIF, OUR_IPV4 "/24", OUR_IPV4), "ok");
	assert_string_equal(check(BYPASS_DPDK, "", MEMIF, OUR_IPV4 "/24", "0.0.0.0"), "ok");
	assert_contains(check(BYPASS_DPDK, "", MEMIF, OUR_IPV4 "/24", "::"),
			"add one on 192.0.2.1");
	assert_contains(check(BYPASS_XDP, "eth0", MEMIF, OUR_IPV4 "/24", OUR_IPV4),
			"xdp mode has nothing to serve");
}

static void test_a_device_and_its_address_come_together(UNUSED void **state)
{
	assert_contains(check(BYPASS_SOCKETS, "", MEMIF, "", "::"), "set dpdk.address");
	assert_contains(check(BYPASS_SOCKETS, "", "", OUR_IPV4 "/24", "::"), "set dpdk.device");
}

static void test_only_a_virtual_device_is_taken(UNUSED void **state)
{
	assert_contains(check(BYPASS_SOCKETS, "", "0000:3b:00.0", "", "::"), "is a PCI address");
	assert_contains(check(BYPASS_SOCKETS, "", "3b:00.0", "", "::"), "is a PCI address");
	assert_contains(check(BYPASS_SOCKETS, "", "eth0", "", "::"), "set bypass.interface");
	assert_contains(check(BYPASS_SOCKETS, "", "net_af_xdp0,iface=eth0", "", "::"),
			"set bypass.interface");
}

static void test_a_bad_address_is_quoted(UNUSED void **state)
{
	static const char *const bad[] = {
		"192.0.2.1",
		"192.0.2.1/",
		"192.0.2.1/33",
		"192.0.2.1/-1",
		"192.0.2.1/24x",
		"2001:db8::1/129",
		"/24",
		"0.0.0.0/0",
		"127.0.0.1/8",
		"ff02::1/64",
		"example/24",
		"192.0.2.1/4294967320",
		"2001:0db8:0000:0000:0000:0000:0000:0000:0000:0000:0001/64",
	};

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		assert_contains(check(BYPASS_SOCKETS, "", MEMIF, bad[i], "::"), bad[i]);
		assert_contains(check(BYPASS_SOCKETS, "", MEMIF, bad[i], "::"), "is not a unicast");
	}
}

static void test_each_of_several_addresses_is_foreign(UNUSED void **state)
{
	const struct bypass_options options = { "", MEMIF, " 192.0.2.1/32,\t2001:db8::1/128 ", "" };
	const struct ip ipv4 = ip_of(OUR_IPV4), ipv6 = ip_of(OUR_IPV6), peer = ip_of(PEER_IPV4);

	assert_true(bypass_address_is_foreign(&options, &ipv4));
	assert_true(bypass_address_is_foreign(&options, &ipv6));
	assert_false(bypass_address_is_foreign(&options, &peer));
}

static const char *check_eal(const char *arguments)
{
	static struct error error;
	const struct bypass_options options = { "", "", "", arguments };

	return bypass_check(&options, BYPASS_SOCKETS, NULL, 0, &error) ? error.text : "ok";
}

static void test_eal_arguments_for_cores_or_help_are_refused(UNUSED void **state)
{
	assert_string_equal(check_eal(" -m 128\t--log-level=pmd:debug "), "ok");
	assert_contains(check_eal("-m 128 -l 2-3"), "leave out '-l'");
	assert_contains(check_eal("--lcores=0@1"), "server.cpus");
	assert_contains(check_eal("--help"), "leave out '--help'");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_bypass_needs_an_interface_and_a_udp_listener),
		cmocka_unit_test(test_a_device_needs_a_listener_on_its_address),
		cmocka_unit_test(test_a_device_and_its_address_come_together),
		cmocka_unit_test(test_only_a_virtual_device_is_taken),
		cmocka_unit_test(test_a_bad_address_is_quoted),
		cmocka_unit_test(test_each_of_several_addresses_is_foreign),
		cmocka_unit_test(test_eal_arguments_for_cores_or_help_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
