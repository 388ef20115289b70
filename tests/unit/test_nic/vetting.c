/* What keeps a NIC from being taken. The guest tests have VLANs and bonds, which a host's kernel
 * may lack. */
#include "control/nic/vetting.h"

#include <errno.h>

#include "tests/unit/test_nic/sandbox.h"

static struct error error;

static int vet(bool is_forced)
{
	return vet_stack(&netlink, stack_of("nic0"), is_forced, &error);
}

static void assert_needs_force(const char *route)
{
	sandbox_enter();
	assert_int_equal(vet(false), 0);
	shell(route);
	assert_int_equal(vet(false), -EPERM);
	assert_contains(error.text, "nic0 carries a default route, so");
	assert_contains(error.text, "--force");
	assert_int_equal(vet(true), 0);
	netlink_close(&netlink);
}

static void assert_refused(const char *script, const char *cause)
{
	sandbox_enter();
	shell(script);
	assert_int_equal(vet(true), -ENOTSUP);
	assert_contains(error.text, cause);
}

static void a_default_route_of_any_kind_needs_force(UNUSED void **state)
{
	assert_needs_force("ip route add default via 192.0.2.254");
	assert_needs_force("ip route add default via 2001:db8::fe");
	assert_needs_force("ip route add default dev nic0 table 1000");
	assert_needs_force("ip route add 128.0.0.0/1 via 192.0.2.254");
	assert_needs_force("ip route add default nexthop via 203.0.113.9 nexthop via 192.0.2.254");
}

static void another_links_business_is_no_obstacle(UNUSED void **state)
{
	sandbox_enter();
	shell("ip route add default via 203.0.113.9; ip route add 10.0.0.0/8 via 192.0.2.254\n"
	      "ip route add default dev nic0-peer table 7; ip route add blackhole default table 8\n"
	      "ip link add guest link other type macvlan; tc qdisc add dev other ingress");
	assert_int_equal(vet(false), 0);
	assert_int_equal(stack_of("nic0")->count, 1);
}

static void a_bridge_is_refused(UNUSED void **state)
{
	assert_refused("ip link add br0 up type bridge; ip link set nic0 master br0",
		       "nic0 belongs to the bridge br0");
	shell("ip route add default dev br0");
	assert_int_equal(vet(true), -ENOTSUP);
	assert_contains(error.text, "nic0 carries a default route through br0, and even --force");
}

static void a_macvlan_is_refused(UNUSED void **state)
{
	assert_refused("ip link add guest link nic0 type macvlan",
		       "the macvlan guest stands on nic0");
}

static void a_containers_macvlan_is_refused(UNUSED void **state)
{
	assert_refused("ip netns add box; ip link add guest link nic0 type macvlan\n"
		       "ip link set guest netns box",
		       "the macvlan guest, in another network namespace, stands on nic0");
}

static void a_tunnel_is_refused(UNUSED void **state)
{
	assert_refused("ip link add overlay type vxlan id 7 dstport 4789 dev nic0",
		       "the vxlan overlay stands on nic0");
}

static void a_next_hop_object_is_refused(UNUSED void **state)
{
	assert_refused("ip nexthop add id 7 via 192.0.2.254 dev nic0", "next-hop object 7");
}

static void a_queueing_discipline_is_refused(UNUSED void **state)
{
	assert_refused("tc qdisc add dev nic0 ingress", "the queueing discipline ingress");
}

/* None of these gets as far as looking at a real device. */
static void a_device_that_others_depend_on_is_refused(UNUSED void **state)
{
	const struct nic_device plain = { .address = { "ffff:ff:1f.7" }, .driver = "ice" };
	struct nic_device mellanox = { .address = plain.address, .driver = "mlx5_core" };
	struct nic_device two_ports = plain, parent = plain;

	two_ports.interface_count = parent.virtual_functions = 2;
	assert_int_equal(vet_device(&mellanox, &error), -ENOTSUP);
	assert_contains(error.text, "must stay bound to mlx5_core");
	assert_int_equal(vet_device(&two_ports, &error), -EBUSY);
	assert_contains(error.text, "has 2 interfaces");
	assert_int_equal(vet_device(&parent, &error), -EBUSY);
	assert_contains(error.text, "has 2 virtual functions");
}

static void pci_addresses_are_read_strictly(UNUSED void **state)
{
	static const char *const bad[] = {
		"",	   "3b",      "3b:00",	  "3b:20.0",	     "3b:00.8",	 "3b:00.1 ",
		"100:0.0", "-1:00.0", "0x3b:0.0", "0000:3b:00.1/..", ":3b:00.1", "0:0:0:0.0",
	};
	struct pci_address address;

	assert_true(pci_address_parse("3B:00.1", &address));
	assert_string_equal(address.text, "0000:3b:00.1");
	assert_true(pci_address_parse("10000:1:1f.7", &address));
	assert_string_equal(address.text, "10000:01:1f.7");
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_false(pci_address_parse(bad[i], &address));
}

int run_vetting_cases(void)
{
	const struct CMUnitTest vetting[] = {
		cmocka_unit_test(a_default_route_of_any_kind_needs_force),
		cmocka_unit_test(another_links_business_is_no_obstacle),
		cmocka_unit_test(a_bridge_is_refused),
		cmocka_unit_test(a_macvlan_is_refused),
		cmocka_unit_test(a_containers_macvlan_is_refused),
		cmocka_unit_test(a_tunnel_is_refused),
		cmocka_unit_test(a_next_hop_object_is_refused),
		cmocka_unit_test(a_queueing_discipline_is_refused),
		cmocka_unit_test(a_device_that_others_depend_on_is_refused),
		cmocka_unit_test(pci_addresses_are_read_strictly),
	};

	return cmocka_run_group_tests(vetting, NULL, NULL);
}
