/* Snapshots and replays, judged by what ip(8) shows before and after. */
#include <errno.h>
#include <fcntl.h>
#include <linux/if_tun.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/address.h"
#include "control/nic/channels.h"
#include "control/nic/patience.h"
#include "control/nic/replay.h"
#include "tests/unit/test_nic/sandbox.h"

/* Leaves out indexes, and what differs between a veth and a tap. */
static struct output describe(void)
{
	return shell(
		"{ ip -o address | sed 's/^[0-9]*: //; s/ nodad//; s/ proto kernel_ll//'\n"
		"  ip route show table all\n"
		"  ip neighbour show nud permanent; ip neighbour show proxy\n"
		"  cd /sys/class/net; grep . nic0*/mtu nic0*/address nic0*/ifalias nic0*/flags\n"
		"  ip link show nic0 | grep altname || true\n"
		"  grep -rs . /proc/sys/net/ipv[46]/conf/nic0*\n"
		"} | grep -v -e -peer -e fe80:: | sed 's/ linkdown//g' | sort");
}

/* A tap has a carrier for as long as it is open. */
static int open_tap(const char *name)
{
	struct ifreq request = { .ifr_flags = IFF_TAP | IFF_NO_PI };
	int fd = open("/dev/net/tun", O_RDWR | O_CLOEXEC);

	memcpy(request.ifr_name, name, strlen(name));
	assert_int_equal(ioctl(fd, TUNSETIFF, &request), 0);
	return fd;
}

static int replay_on(const struct snapshot *snapshot, const char *name, struct error *error)
{
	return replay_snapshot(&netlink, snapshot, if_nametoindex(name), error);
}

/* As a switch does: from the NIC, which goes, to a tap. */
static int move_to_tap(void)
{
	struct snapshot snapshot = snapshot_of("nic0");
	struct error error = { "" };
	int tap;

	shell("ip link delete nic0");
	tap = open_tap("stand-in");
	replay_on(&snapshot, "stand-in", &error);
	assert_string_equal(error.text, "");
	snapshot_clear(&snapshot);
	return tap;
}

/* The kernel adds some of its own IPv6 routes a moment after a link comes up. */
static void assert_described_as(const struct output *expected)
{
	uint64_t deadline_ns = patience_begin();

	while (strcmp(describe().text, expected->text) != 0)
		if (!patience_lasts(deadline_ns)) {
			/* cmocka would cut them short. */
			printf("expected:\n%s\nfound:\n%s", expected->text, describe().text);
			fail();
		}
}

static void assert_round_trip(const char *script, const char *expected)
{
	struct snapshot snapshot;
	struct output before;
	struct error error;
	int tap;

	sandbox_enter();
	shell(script);
	before = describe();
	assert_contains(before.text, expected);
	tap = move_to_tap();
	assert_described_as(&before);

	snapshot = snapshot_of("nic0");
	close(tap);
	shell("ip link add eth7 type veth peer name nic0-peer; ip link set nic0-peer up");
	assert_int_equal(replay_on(&snapshot, "eth7", &error), 0);
	assert_described_as(&before);
	assert_int_equal(replay_on(&snapshot, "nic0", &error), 0);
	assert_described_as(&before);
	snapshot_clear(&snapshot);
}

static void the_link_keeps_its_identity(UNUSED void **state)
{
	assert_round_trip("ip link set nic0 address 02:00:00:00:00:07 mtu 1400 alias uplink\n"
			  "ip link set nic0 promisc on\n"
			  "ip link property add dev nic0 altname enp7s0",
			  "altname enp7s0");
}

static void every_kind_of_address_moves(UNUSED void **state)
{
	assert_round_trip("ip address add 192.0.2.9/24 dev nic0 label nic0:web\n"
			  "ip address add 10.1.0.1 peer 10.1.0.2 dev nic0\n"
			  "ip address add 10.2.0.1/16 broadcast + dev nic0 metric 70\n"
			  "ip address add 10.3.0.1/16 dev nic0 noprefixroute\n"
			  "ip route add 10.3.0.0/16 dev nic0 proto kernel src 10.3.0.1 metric 100\n"
			  "ip address add 2001:db8:1::1/48 dev nic0 nodad noprefixroute",
			  "nic0:web");
}

static void routes_of_every_table_move(UNUSED void **state)
{
	assert_round_trip(
		"ip route add default via 192.0.2.254 metric 5 proto dhcp\n"
		"ip route add 10.9.9.9 dev nic0\n"
		"ip route add 10.0.0.0/8 via 10.9.9.9 mtu 1300 initcwnd 20\n"
		"ip route add 10.7.0.0/16 via 172.16.0.1 dev nic0 onlink table 70000\n"
		"ip route add 10.8.0.0/16 via inet6 2001:db8::fe table 8\n"
		"ip route add local 10.6.0.0/16 dev nic0\n"
		"ip route add default via 2001:db8::fe pref high src 2001:db8::1\n"
		"ip route add 2001:db8:5::/48 from 2001:db8::/64 via 2001:db8::fd table 9",
		"table 70000");
}

static void routes_shared_with_another_link_are_mended(UNUSED void **state)
{
	assert_round_trip(
		"ip route add 10.0.0.0/8 nexthop via 192.0.2.254 weight 3 nexthop via 203.0.113.9\n"
		"ip route add 2001:db8:5::/48 nexthop via 2001:db8::fe nexthop via 2001:db8:f::9\n"
		"ip route add 172.16.0.0/12 via 203.0.113.9 src 192.0.2.1\n"
		"ip route add 2001:db8:6::/48 via 2001:db8:f::9 src 2001:db8::1",
		"weight 3");
}

static void fixed_neighbours_move(UNUSED void **state)
{
	assert_round_trip("ip neighbour add 192.0.2.7 lladdr 02:00:00:00:00:77 dev nic0\n"
			  "ip neighbour add 2001:db8::7 lladdr 02:00:00:00:00:77 dev nic0 router\n"
			  "ip neighbour add proxy 2001:db8::8 dev nic0",
			  "proxy");
}

static void sysctls_move(UNUSED void **state)
{
	assert_round_trip("cd /proc/sys/net; echo 2 >ipv4/conf/nic0/arp_ignore\n"
			  "echo 0 >ipv6/conf/nic0/accept_ra",
			  "arp_ignore:2");
}

static void ipv6_addresses_are_usable_at_once(UNUSED void **state)
{
	sandbox_enter();
	shell("ip address add 2001:db8::2/64 dev nic0; ip address add 2001:db8::3/64 dev nic0\n"
	      "echo 1 >/proc/sys/net/ipv6/conf/nic0/accept_dad");
	move_to_tap();
	assert_string_equal(shell("ip address show dev nic0 scope global tentative").text, "");
	assert_string_equal(
		shell("ip -6 address show dev nic0 | grep -o '2001:[a-z0-9:]*' | xargs").text,
		"2001:db8::3 2001:db8::2 2001:db8::1\n");
}

static void what_runs_out_still_does(UNUSED void **state)
{
	sandbox_enter();
	shell("ip address add 10.1.0.1/16 dev nic0 valid_lft 900 preferred_lft 900\n"
	      "ip route add default via fe80::1 dev nic0 proto ra expires 900");
	move_to_tap();
	shell("ip address show dev nic0 to 10.1.0.1 | grep -E 'valid_lft (8..|900)sec'");
	shell("ip -6 route show default | grep -E 'expires (8..|900)sec'");
}

static void a_failure_costs_only_what_failed(UNUSED void **state)
{
	struct snapshot snapshot;
	struct error error;

	sandbox_enter();
	shell("ip route add 10.0.0.0/8 nexthop via 192.0.2.254 nexthop via 203.0.113.9\n"
	      "ip route add 172.16.0.0/12 via 192.0.2.254");
	snapshot = snapshot_of("nic0");
	shell("ip link delete nic0; ip link delete other");
	open_tap("stand-in");
	assert_int_not_equal(replay_on(&snapshot, "stand-in", &error), 0);
	assert_contains(error.text, "nic0: cannot set the route to 10.0.0.0/8 in table 254");
	assert_contains(shell("ip route").text, "172.16.0.0/12 via 192.0.2.254 dev nic0");
	snapshot_clear(&snapshot);
}

static void a_tcp_connection_survives(UNUSED void **state)
{
	union socket_address address = { .v4 = { .sin_family = AF_INET,
						 .sin_port = htons(9000),
						 .sin_addr = { htonl(0xc0000201) } } };
	int listener, client, server;
	char byte = 0;

	sandbox_enter();
	listener = socket(AF_INET, SOCK_STREAM, 0);
	client = socket(AF_INET, SOCK_STREAM, 0);
	assert_int_equal(bind(listener, &address.any, sizeof(address.v4)), 0);
	assert_int_equal(listen(listener, 1), 0);
	assert_int_equal(connect(client, &address.any, sizeof(address.v4)), 0);
	server = accept(listener, NULL, NULL);
	move_to_tap();
	assert_int_equal(write(client, "y", 1), 1);
	assert_int_equal(read(server, &byte, 1), 1);
}

static void queues_are_set_again(UNUSED void **state)
{
	struct channels two = { .rx = 2, .tx = 2 };

	sandbox_enter();
	shell("ip link add many numrxqueues 4 numtxqueues 4 type veth");
	assert_int_equal(channels_read("many").rx, 4);
	assert_int_equal(channels_write("many", &two), 0);
	assert_int_equal(channels_read("many").rx, 2);
	assert_int_equal(channels_write("lo", &(struct channels){ 0 }), 0);
	assert_int_equal(channels_write("lo", &two), -EOPNOTSUPP);
}

int run_move_cases(void)
{
	const struct CMUnitTest move[] = {
		cmocka_unit_test(the_link_keeps_its_identity),
		cmocka_unit_test(every_kind_of_address_moves),
		cmocka_unit_test(routes_of_every_table_move),
		cmocka_unit_test(routes_shared_with_another_link_are_mended),
		cmocka_unit_test(fixed_neighbours_move),
		cmocka_unit_test(sysctls_move),
		cmocka_unit_test(ipv6_addresses_are_usable_at_once),
		cmocka_unit_test(what_runs_out_still_does),
		cmocka_unit_test(a_failure_costs_only_what_failed),
		cmocka_unit_test(a_tcp_connection_survives),
		cmocka_unit_test(queues_are_set_again),
	};

	return cmocka_run_group_tests(move, NULL, NULL);
}
