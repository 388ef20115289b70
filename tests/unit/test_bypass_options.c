/* What `yodeld --check` says of the bypass's options. */
#include "control/bypass/bypass.h"
#include "tests/unit/support/frames.h"
#include "tests/unit/support/unit.h"

#define MEMIF "net_memif0,role=server"
#define NO_SUCH_NIC "ffff:ff:1f.6" /* only its form is judged */

static struct bypass_options options_for(const char *interface, const char *device,
					 const char *addresses)
{
	return (struct bypass_options){ .interface = interface,
					.dpdk_device = device,
					.dpdk_addresses = addresses,
					.dpdk_eal = "",
					.dpdk_interface = "yodel0",
					.worker_count = 2 };
}

static const char *check_form(const struct bypass_options *options)
{
	static struct error error;

	return bypass_check(options, BYPASS_SOCKETS, listeners_first(NULL, 0), &error) ? error.text
										       : "ok";
}

/* The complaint about serving one UDP listener, or "ok". */
static const char *check(enum bypass_path path, const char *interface, const char *device,
			 const char *addresses, const char *listening_on)
{
	static struct error error;
	const struct bypass_options options = options_for(interface, device, addresses);
	const struct listener listeners[] = {
		{ .kind = LISTENER_TCP, .endpoint = { ip_of("0.0.0.0"), OUR_PORT } },
		{ .kind = LISTENER_UDP, .endpoint = { ip_of(listening_on), OUR_PORT } },
	};

	return bypass_check(&options, path, listeners_first(listeners, 2), &error) ? error.text
										   : "ok";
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

static void test_a_nic_gets_its_addresses_from_an_interface_or_a_key(UNUSED void **state)
{
	assert_string_equal(check(BYPASS_DPDK, "eth0", NO_SUCH_NIC, "", OUR_IPV4), "ok");
	assert_string_equal(check(BYPASS_DPDK, "", NO_SUCH_NIC, OUR_IPV4 "/24", OUR_IPV4), "ok");
	assert_contains(check(BYPASS_DPDK, "eth0", NO_SUCH_NIC, "", "::1"), "nothing to serve");
	assert_contains(check(BYPASS_SOCKETS, "", NO_SUCH_NIC, "", "::"), "needs addresses");
}

static void test_the_exception_path_must_suit_the_device(UNUSED void **state)
{
	struct bypass_options nic = options_for("eth0", NO_SUCH_NIC, "");
	struct bypass_options memif = options_for("", MEMIF, OUR_IPV4 "/24");

	assert_true(bypass_has_exception(&nic));
	assert_false(bypass_has_exception(&memif));
	nic.dpdk_exception = DPDK_EXCEPTION_NONE;
	assert_contains(check_form(&nic), "addresses of eth0 nowhere");
	memif.dpdk_exception = DPDK_EXCEPTION_VIRTIO_USER;
	assert_contains(check_form(&memif), "set it to tap");
	memif.dpdk_exception = DPDK_EXCEPTION_TAP;
	assert_true(bypass_has_exception(&memif));
	assert_string_equal(check_form(&memif), "ok");
}

static void test_the_exception_interface_has_a_plain_name(UNUSED void **state)
{
	static const char *const bad[] = { "", "a,b=c", "tap%d", "..", "a b", "sixteen-letters-" };
	struct bypass_options options = options_for("", NO_SUCH_NIC, OUR_IPV4 "/24");

	options.dpdk_interface = "fifteen_lett.r-";
	assert_string_equal(check_form(&options), "ok");
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		options.dpdk_interface = bad[i];
		assert_contains(check_form(&options), "dpdk.interface");
	}
}

static void test_each_queue_needs_a_worker(UNUSED void **state)
{
	struct bypass_options options = options_for("eth0", NO_SUCH_NIC, "");

	options.dpdk_queues = 2;
	assert_string_equal(check_form(&options), "ok");
	options.dpdk_queues = 3;
	assert_contains(check_form(&options), "server.workers is 2");
}

static void test_a_device_is_pci_or_virtual(UNUSED void **state)
{
	assert_contains(check(BYPASS_SOCKETS, "eth0", "ffff:ff:1f", "", "::"), "not a PCI address");
	assert_contains(check(BYPASS_SOCKETS, "eth0", NO_SUCH_NIC ",x=1", "", "::"),
			"not a PCI address");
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
	const struct bypass_options options =
		options_for("", MEMIF, " 192.0.2.1/32,\t2001:db8::1/128 ");
	const struct ip ipv4 = ip_of(OUR_IPV4), ipv6 = ip_of(OUR_IPV6), peer = ip_of(PEER_IPV4);

	assert_true(bypass_address_is_foreign(&options, &ipv4));
	assert_true(bypass_address_is_foreign(&options, &ipv6));
	assert_false(bypass_address_is_foreign(&options, &peer));
}

static const char *check_eal(const char *arguments)
{
	struct bypass_options options = options_for("eth0", NO_SUCH_NIC, "");

	options.dpdk_eal = arguments;
	return check_form(&options);
}

static void test_eal_arguments_that_are_ours_to_choose_are_refused(UNUSED void **state)
{
	assert_string_equal(check_eal(" -m 128\t--log-level=pmd:debug "), "ok");
	assert_contains(check_eal("-m 128 -l 2-3"), "leave out '-l'");
	assert_contains(check_eal("--lcores=0@1"), "server.cpus");
	assert_contains(check_eal("--help"), "leave out '--help'");
	assert_contains(check_eal("--allow=" NO_SUCH_NIC), "takes only dpdk.device");
	assert_contains(check_eal("-m 8 --no-huge"), "leave out '--no-huge'");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_bypass_needs_an_interface_and_a_udp_listener),
		cmocka_unit_test(test_a_device_needs_a_listener_on_its_address),
		cmocka_unit_test(test_a_device_and_its_address_come_together),
		cmocka_unit_test(test_a_nic_gets_its_addresses_from_an_interface_or_a_key),
		cmocka_unit_test(test_the_exception_path_must_suit_the_device),
		cmocka_unit_test(test_the_exception_interface_has_a_plain_name),
		cmocka_unit_test(test_each_queue_needs_a_worker),
		cmocka_unit_test(test_a_device_is_pci_or_virtual),
		cmocka_unit_test(test_a_bad_address_is_quoted),
		cmocka_unit_test(test_each_of_several_addresses_is_foreign),
		cmocka_unit_test(test_eal_arguments_that_are_ours_to_choose_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
