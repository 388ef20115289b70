/* Datagrams out of frames and into them, against frames that are made another way. */
#include "packet/udp.h"
#include "tests/unit/support/dice.h"
#include "tests/unit/support/frames.h"
#include "tests/unit/support/unit.h"

#define SEEDS 20000

enum {
	ANY_IPV4,
	ANY_IPV6,
	EXACT,
	ON_LOOPBACK,
	ON_TCP,
	LISTENER_COUNT
};

static const char *const our_addresses[] = { OUR_IPV4, OUR_IPV6 };
static struct listener listeners[LISTENER_COUNT];
static const struct frame_notes no_notes;
static struct station *station;
static struct datagram parsed;

static int set_up(UNUSED void **state)
{
	const struct listener udp = { .kind = LISTENER_UDP };

	listeners[ANY_IPV4] = listeners[ANY_IPV6] = listeners[EXACT] = listeners[ON_LOOPBACK] = udp;
	listeners[ANY_IPV4].endpoint = (struct endpoint){ ip_of("0.0.0.0"), OUR_PORT };
	listeners[ANY_IPV6].endpoint = (struct endpoint){ ip_of("::"), OUR_PORT };
	listeners[EXACT].endpoint = (struct endpoint){ ip_of(OUR_IPV4), 9002 };
	listeners[ON_LOOPBACK].endpoint = (struct endpoint){ ip_of("127.0.0.1"), 9003 };
	listeners[ON_TCP].endpoint = (struct endpoint){ ip_of(OUR_IPV4), 9004 };
	station = station_for(LINK_INTERFACE, listeners, LISTENER_COUNT);
	return 0;
}

static int tear_down(UNUSED void **state)
{
	free(station);
	return 0;
}

/* From a copy of its exact size, so that a sanitizer sees a read past its end. */
static enum frame_verdict judge(struct test_frame frame)
{
	uint8_t *copy = malloc(MAX(frame.len, 1));
	enum frame_verdict verdict;

	memcpy(copy, frame.data, frame.len);
	verdict = udp_parse(station, bytes_of(copy, frame.len), &no_notes, &parsed);
	if (verdict == FRAME_DATAGRAM) {
		assert_in_range(parsed.payload.len, 0, frame.len - AT_IPV4_UDP - 8);
		assert_true(parsed.payload.data + parsed.payload.len <= copy + frame.len);
	}
	free(copy);
	return verdict;
}

static enum frame_verdict judge_with(const char *to, size_t at, unsigned number)
{
	struct test_frame frame = frame_make(.to = to, .payload = bytes_of_text("hello"));

	frame_put16(&frame, at, number);
	frame_seal(&frame);
	return judge(frame);
}

static void test_a_datagram_carries_its_whole_flow(UNUSED void **state)
{
	struct test_frame frame = frame_make(.payload = bytes_of_text("hello"));

	frame.len = 60; /* as Ethernet pads it */
	assert_int_equal(udp_parse(station, frame_bytes(&frame), &no_notes, &parsed),
			 FRAME_DATAGRAM);
	assert_true(bytes_equal(parsed.payload, bytes_of_text("hello")));
	assert_ptr_equal(parsed.flow.listener, &listeners[ANY_IPV4]);
	assert_string_equal(ip_text(&parsed.flow.local).text, OUR_IPV4);
	assert_string_equal(endpoint_text(&parsed.flow.remote).text, PEER_IPV4 ":40000");
	assert_int_equal(parsed.flow.hop.link, LINK_INTERFACE);
	assert_memory_equal(parsed.flow.hop.mac, peer_mac, ETH_ALEN);
}

static void test_only_a_link_local_peer_has_a_scope(UNUSED void **state)
{
	assert_int_equal(judge(frame_make(.from = "fe80::2", .to = OUR_IPV6)), FRAME_DATAGRAM);
	assert_int_equal(parsed.flow.scope, OUR_IFINDEX);
	assert_int_equal(judge(frame_make(.to = OUR_IPV6)), FRAME_DATAGRAM);
	assert_int_equal(parsed.flow.scope, 0);
	assert_ptr_equal(parsed.flow.listener, &listeners[ANY_IPV6]);
}

static void test_only_udp_listeners_on_the_device_are_served(UNUSED void **state)
{
	assert_int_equal(station->served_count, 3);
	assert_int_equal(judge(frame_make(.to_port = 9002)), FRAME_DATAGRAM);
	assert_ptr_equal(parsed.flow.listener, &listeners[EXACT]);
	assert_int_equal(judge(frame_make(.to = OUR_IPV6, .to_port = 9002)), FRAME_NOT_OURS);
	assert_int_equal(judge(frame_make(.to = "127.0.0.1", .to_port = 9003)), FRAME_NOT_OURS);
	assert_int_equal(judge(frame_make(.to_port = 9004)), FRAME_NOT_OURS);
	assert_int_equal(judge(frame_make(.to = ELSEWHERE_IPV4)), FRAME_NOT_OURS);
	assert_int_equal(judge(frame_make(.to = "192.0.2.255")), FRAME_NOT_OURS);
	assert_int_equal(judge(frame_make(.to = "::ffff:" OUR_IPV4)), FRAME_NOT_OURS);
	assert_int_equal(judge_with(OUR_IPV4, AT_IPV4_UDP + 2, 0), FRAME_NOT_OURS);
}

static void test_sources_that_cannot_be_genuine_are_martian(UNUSED void **state)
{
	static const char *const martians[] = {
		"0.0.0.0",
		"127.0.0.1",
		"127.9.9.9",
		"224.0.0.1",
		"239.1.1.1",
		"255.255.255.255",
		"192.0.2.255",
		OUR_IPV4,
		ELSEWHERE_IPV4,
		"::",
		"::1",
		"ff02::1",
		OUR_IPV6,
		"::ffff:127.0.0.1",
		"::ffff:192.0.2.2",
	};
	static const uint8_t group_mac[ETH_ALEN] = { 1, 0, 0x5e, 0, 0, 1 };

	for (size_t i = 0; i < ARRAY_SIZE(martians); i++) {
		const char *to = strchr(martians[i], ':') ? OUR_IPV6 : OUR_IPV4;

		if (judge(frame_make(.from = martians[i], .to = to)) != FRAME_MARTIAN)
			fail_msg("%s was not taken for a martian", martians[i]);
	}
	assert_int_equal(judge(frame_make(.from = "0.0.0.0", .to_port = 67)), FRAME_NOT_OURS);
	assert_int_equal(judge(frame_make(.from_mac = group_mac)), FRAME_MARTIAN);
	assert_int_equal(judge(frame_make(.from = "203.0.113.255")), FRAME_DATAGRAM);
}

static void test_what_is_not_plain_whole_udp_is_unsupported(UNUSED void **state)
{
	assert_int_equal(judge_with(OUR_IPV4, AT_TYPE, ETHERTYPE_VLAN), FRAME_UNSUPPORTED);
	assert_int_equal(judge_with(OUR_IPV4, AT_IP, 0x4600), FRAME_UNSUPPORTED);
	assert_int_equal(judge_with(OUR_IPV4, AT_IP + 6, 0x2000), FRAME_UNSUPPORTED);
	assert_int_equal(judge_with(OUR_IPV4, AT_IP + 6, 1), FRAME_UNSUPPORTED);
	assert_int_equal(judge_with(OUR_IPV4, AT_IP + 8, IPPROTO_TCP), FRAME_UNSUPPORTED);
	assert_int_equal(judge_with(OUR_IPV6, AT_IP + 6, IPPROTO_FRAGMENT << 8), FRAME_UNSUPPORTED);
}

static void test_lengths_that_disagree_are_malformed(UNUSED void **state)
{
	assert_int_equal(judge_with(OUR_IPV4, AT_IP, 0x6500), FRAME_MALFORMED);
	assert_int_equal(judge_with(OUR_IPV4, AT_IP + 2, 19), FRAME_MALFORMED);
	assert_int_equal(judge_with(OUR_IPV4, AT_IP + 2, 32), FRAME_MALFORMED);
	assert_int_equal(judge_with(OUR_IPV4, AT_IP + 2, 34), FRAME_MALFORMED);
	assert_int_equal(judge_with(OUR_IPV4, AT_IPV4_UDP + 4, 7), FRAME_MALFORMED);
	assert_int_equal(judge_with(OUR_IPV4, AT_IPV4_UDP + 4, 14), FRAME_MALFORMED);
	assert_int_equal(judge_with(OUR_IPV6, AT_IP, 0x4000), FRAME_MALFORMED);
	assert_int_equal(judge_with(OUR_IPV6, AT_IP + 4, 14), FRAME_MALFORMED);
	for (size_t i = 0; i < ARRAY_SIZE(our_addresses); i++) {
		struct test_frame frame =
			frame_make(.to = our_addresses[i], .payload = bytes_of_text("hello"));

		while (frame.len--)
			assert_int_equal(judge(frame), FRAME_MALFORMED);
	}
}

static void test_a_partial_checksum_passes_only_on_veth(UNUSED void **state)
{
	for (size_t i = 0; i < ARRAY_SIZE(our_addresses); i++) {
		struct test_frame frame =
			frame_make(.to = our_addresses[i], .payload = bytes_of_text("hi"));

		frame_put16(&frame, frame.len - 4, frame_pseudo_header_sum(&frame));
		station->device.has_partial_checksums = false;
		assert_int_equal(judge(frame), FRAME_BAD_CHECKSUM);
		station->device.has_partial_checksums = true;
		assert_int_equal(judge(frame), FRAME_DATAGRAM);
		frame.data[frame.len - 3] ^= 1;
		assert_int_equal(judge(frame), FRAME_BAD_CHECKSUM);
	}
}

static void test_only_ipv4_may_leave_the_checksum_out(UNUSED void **state)
{
	struct test_frame ipv4 = frame_make(.to = OUR_IPV4), ipv6 = frame_make(.to = OUR_IPV6);

	frame_put16(&ipv4, AT_IPV4_UDP + 6, 0);
	frame_put16(&ipv6, AT_IPV6_UDP + 6, 0);
	assert_int_equal(judge(ipv4), FRAME_DATAGRAM);
	assert_int_equal(judge(ipv6), FRAME_BAD_CHECKSUM);
}

/* Parses a request, answers it with `payload` in two parts, and compares every byte. */
static bool is_answered_rightly(const char *ours, struct bytes payload, size_t head_len)
{
	struct test_frame reply;
	struct frame frame = { .data = reply.data };
	struct hop hop = { .mtu = 1500 };
	struct test_frame expected =
		frame_make(.from = ours, .to = strchr(ours, ':') ? PEER_IPV6 : PEER_IPV4,
			   .from_port = OUR_PORT, .to_port = PEER_PORT, .from_mac = our_mac,
			   .to_mac = peer_mac, .payload = payload);

	if (judge(frame_make(.to = ours, .payload = payload)) != FRAME_DATAGRAM)
		return false;
	memcpy(hop.mac, peer_mac, ETH_ALEN);
	udp_build(station, &hop, &parsed.flow, bytes_of(payload.data, head_len),
		  bytes_after(payload, head_len), &frame);
	udp_finish(&frame, 1);
	reply.len = frame.len;
	return bytes_equal(frame_bytes(&reply), frame_bytes(&expected));
}

static void test_any_reply_is_built_rightly(UNUSED void **state)
{
	for (uint32_t seed = 0; seed < SEEDS; seed++) {
		struct dice dice = dice_seeded(seed);
		uint8_t payload[1452];
		size_t len = dice_roll(&dice, seed % 4 ? 80 : sizeof(payload) + 1);

		/* Runs of ones make the most carries. */
		memset(payload, 0xff, len);
		dice_fill(&dice, payload, dice_roll(&dice, len + 1));
		if (!is_answered_rightly(our_addresses[dice_roll(&dice, 2)], bytes_of(payload, len),
					 dice_roll(&dice, len + 1)))
			fail_msg("seed %u", seed);
	}
}

static void test_every_checksum_is_sent_rightly_even_zero(UNUSED void **state)
{
	for (uint32_t number = 0; number <= UINT16_MAX; number++)
		assert_true(is_answered_rightly(OUR_IPV6, bytes_of(&(uint16_t){ number }, 2), 0));
}

static void test_what_fits_depends_on_the_family(UNUSED void **state)
{
	const struct hop hop = { .mtu = 1500 };
	const struct flow ipv4 = { .local = ip_of(OUR_IPV4) }, ipv6 = { .local = ip_of(OUR_IPV6) };

	assert_true(udp_fits(&hop, &ipv4, 1472));
	assert_false(udp_fits(&hop, &ipv4, 1473));
	assert_true(udp_fits(&hop, &ipv6, 1452));
	assert_false(udp_fits(&hop, &ipv6, 1453));
}

static void test_no_flipped_bit_gets_through_ipv4(UNUSED void **state)
{
	struct test_frame frame = frame_make(.payload = bytes_of_text("an odd number of bytes."));

	for (size_t bit = AT_TYPE * 8; bit < frame.len * 8; bit++) {
		frame.data[bit / 8] ^= 1 << bit % 8;
		assert_int_not_equal(judge(frame), FRAME_DATAGRAM);
		frame.data[bit / 8] ^= 1 << bit % 8;
	}
}

static void test_damaged_headers_never_lead_outside_the_frame(UNUSED void **state)
{
	unsigned verdicts[FRAME_BAD_CHECKSUM + 1] = { 0 };

	for (uint32_t seed = 0; seed < SEEDS; seed++) {
		struct dice dice = dice_seeded(seed);
		struct test_frame frame =
			frame_make(.to = our_addresses[seed % 2],
				   .payload = bytes_of_text("twenty bytes of text"));

		for (unsigned hits = dice_roll(&dice, 4); hits; hits--)
			dice_fill(&dice, &frame.data[dice_roll(&dice, frame.len)], 1);
		if (dice_chance(&dice, 70))
			frame_seal(&frame);
		if (dice_chance(&dice, 20))
			frame.len = dice_roll(&dice, frame.len);
		verdicts[judge(frame)]++;
	}
	for (size_t i = 0; i < ARRAY_SIZE(verdicts); i++)
		assert_true(verdicts[i] > 0);
}

#define station_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		station_test(test_a_datagram_carries_its_whole_flow),
		station_test(test_only_a_link_local_peer_has_a_scope),
		station_test(test_only_udp_listeners_on_the_device_are_served),
		station_test(test_sources_that_cannot_be_genuine_are_martian),
		station_test(test_what_is_not_plain_whole_udp_is_unsupported),
		station_test(test_lengths_that_disagree_are_malformed),
		station_test(test_a_partial_checksum_passes_only_on_veth),
		station_test(test_only_ipv4_may_leave_the_checksum_out),
		station_test(test_any_reply_is_built_rightly),
		station_test(test_every_checksum_is_sent_rightly_even_zero),
		station_test(test_what_fits_depends_on_the_family),
		station_test(test_no_flipped_bit_gets_through_ipv4),
		station_test(test_damaged_headers_never_lead_outside_the_frame),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
