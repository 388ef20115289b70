/* VLAN tags and checksums, whether the packet layer deals with them or the device does. */
#include <stdlib.h>

#include "packet/udp.h"
#include "tests/unit/support/frames.h"
#include "tests/unit/support/unit.h"

#define VLAN 5
#define VLAN_IFINDEX 8
#define VLAN_IPV4 "203.0.113.1"
#define VLAN_IPV6 "2001:db8:5::1"
#define LINK_LOCAL "fe80::1"
#define PRIORITY 0xa000

static struct listener listeners[2];
static struct station *station;
static struct datagram parsed;

static int set_up(UNUSED void **state)
{
	struct station_device device = { .link = LINK_INTERFACE, .mtu = 1500 };
	const struct station_address addresses[] = {
		{ ip_of(OUR_IPV4), 24, true, 0, OUR_IFINDEX },
		{ ip_of(LINK_LOCAL), 64, true, 0, OUR_IFINDEX },
		{ ip_of(VLAN_IPV4), 24, true, VLAN, VLAN_IFINDEX },
		{ ip_of(VLAN_IPV6), 64, true, VLAN, VLAN_IFINDEX },
		{ ip_of(LINK_LOCAL), 64, true, VLAN, VLAN_IFINDEX },
	};

	for (unsigned i = 0; i < ARRAY_SIZE(listeners); i++)
		listeners[i] =
			(struct listener){ .kind = LISTENER_UDP,
					   .endpoint = { ip_of(i ? "::" : "0.0.0.0"), OUR_PORT } };
	memcpy(device.mac, our_mac, ETH_ALEN);
	station = station_new(&device, addresses, ARRAY_SIZE(addresses),
			      listeners_first(listeners, ARRAY_SIZE(listeners)));
	return 0;
}

static int tear_down(UNUSED void **state)
{
	free(station);
	return 0;
}

static enum frame_verdict judge_noted(struct test_frame frame, struct frame_notes notes)
{
	return udp_parse(station, frame_bytes(&frame), &notes, &parsed);
}

static enum frame_verdict judge(struct test_frame frame)
{
	return judge_noted(frame, (struct frame_notes){ 0 });
}

static void test_an_address_is_served_only_on_its_own_vlan(UNUSED void **state)
{
	struct test_frame plain = frame_make(.to = OUR_IPV4), on_vlan = frame_make(.to = VLAN_IPV4);

	assert_int_equal(judge(frame_tagged(on_vlan, PRIORITY | VLAN)), FRAME_DATAGRAM);
	assert_int_equal(judge(frame_tagged(frame_make(.to = VLAN_IPV6), VLAN)), FRAME_DATAGRAM);
	assert_int_equal(judge(frame_tagged(plain, PRIORITY)), FRAME_DATAGRAM);
	assert_int_equal(judge(on_vlan), FRAME_NOT_OURS);
	assert_int_equal(judge(frame_tagged(on_vlan, VLAN + 1)), FRAME_NOT_OURS);
	assert_int_equal(judge(frame_tagged(plain, VLAN)), FRAME_NOT_OURS);
	assert_int_equal(judge(frame_tagged(frame_tagged(on_vlan, VLAN), VLAN)), FRAME_UNSUPPORTED);
}

static void test_a_stripped_tag_counts_like_any_other(UNUSED void **state)
{
	const struct frame_notes stripped = { .vlan_was_stripped = true,
					      .vlan_tci = PRIORITY | VLAN };
	struct test_frame on_vlan = frame_make(.to = VLAN_IPV4);

	assert_int_equal(judge_noted(on_vlan, stripped), FRAME_DATAGRAM);
	assert_int_equal(judge_noted(frame_make(.to = OUR_IPV4), stripped), FRAME_NOT_OURS);
	assert_int_equal(judge_noted(frame_tagged(on_vlan, VLAN), stripped), FRAME_UNSUPPORTED);
}

static void test_a_tagged_frame_that_is_cut_short_is_no_datagram(UNUSED void **state)
{
	struct test_frame frame = frame_tagged(frame_make(.to = VLAN_IPV4), VLAN);

	while (frame.len--)
		assert_int_not_equal(judge(frame), FRAME_DATAGRAM);
}

static void test_the_tag_gives_a_link_local_peer_its_scope(UNUSED void **state)
{
	struct test_frame frame = frame_make(.from = "fe80::2", .to = LINK_LOCAL);

	assert_int_equal(judge(frame), FRAME_DATAGRAM);
	assert_int_equal(parsed.flow.scope, OUR_IFINDEX);
	assert_int_equal(judge(frame_tagged(frame, VLAN)), FRAME_DATAGRAM);
	assert_int_equal(parsed.flow.scope, VLAN_IFINDEX);
}

static void test_only_a_checksum_that_the_device_vouches_for_is_skipped(UNUSED void **state)
{
	const struct frame_notes good_ip = { .ip_checksum_is_good = true };
	const struct frame_notes good_udp = { .udp_checksum_is_good = true };
	struct test_frame bad_ip = frame_make(.to = OUR_IPV4), bad_udp = bad_ip;

	bad_ip.data[AT_IP + 10] ^= 1;
	bad_udp.data[AT_IPV4_UDP + 6] ^= 1;
	assert_int_equal(judge_noted(bad_ip, good_ip), FRAME_DATAGRAM);
	assert_int_equal(judge_noted(bad_ip, good_udp), FRAME_BAD_CHECKSUM);
	assert_int_equal(judge_noted(bad_udp, good_udp), FRAME_DATAGRAM);
	assert_int_equal(judge_noted(bad_udp, good_ip), FRAME_BAD_CHECKSUM);
}

static void check_reply(const char *ours, const char *theirs, size_t udp_at, bool device_sums)
{
	const struct bytes payload = bytes_of_text("hello");
	struct test_frame reply;
	struct test_frame expected =
		frame_make(.from = ours, .to = theirs, .from_port = OUR_PORT, .to_port = PEER_PORT,
			   .from_mac = our_mac, .to_mac = peer_mac, .payload = payload);
	struct frame frame = { .data = reply.data };
	struct hop hop = { .vlan = VLAN };

	memcpy(hop.mac, peer_mac, ETH_ALEN);
	if (device_sums)
		frame_put16(&expected, udp_at + 6, frame_pseudo_header_sum(&expected));
	expected = frame_tagged(expected, VLAN);
	assert_int_equal(judge(frame_tagged(frame_make(.to = ours), VLAN)), FRAME_DATAGRAM);
	udp_build(station, &hop, &parsed.flow, payload, bytes_of(NULL, 0), &frame);
	if (!device_sums)
		udp_finish(&frame, 1);
	assert_int_equal(frame.len, expected.len);
	assert_memory_equal(reply.data, expected.data, expected.len);
	assert_int_equal(frame.ip_at, device_sums ? AT_IP + 4 : 0);
	assert_int_equal(frame.udp_at, device_sums ? udp_at + 4 : 0);
}

static void test_a_reply_is_tagged_whoever_sums_it(UNUSED void **state)
{
	for (int device_sums = 0; device_sums < 2; device_sums++) {
		check_reply(VLAN_IPV4, PEER_IPV4, AT_IPV4_UDP, device_sums);
		check_reply(VLAN_IPV6, PEER_IPV6, AT_IPV6_UDP, device_sums);
	}
}

#define station_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		station_test(test_an_address_is_served_only_on_its_own_vlan),
		station_test(test_a_stripped_tag_counts_like_any_other),
		station_test(test_a_tagged_frame_that_is_cut_short_is_no_datagram),
		station_test(test_the_tag_gives_a_link_local_peer_its_scope),
		station_test(test_only_a_checksum_that_the_device_vouches_for_is_skipped),
		station_test(test_a_reply_is_tagged_whoever_sums_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
