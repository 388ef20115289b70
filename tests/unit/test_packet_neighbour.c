/* ARP and neighbour discovery, on a device with no kernel behind it. */
#include <stdlib.h>

#include "packet/neighbour.h"
#include "tests/unit/support/frames.h"
#include "tests/unit/support/unit.h"

#define AT_ICMP AT_IPV6_UDP

static struct test_frame answer(struct test_frame request)
{
	struct station *station = station_for(LINK_DEVICE, NULL, 0);
	uint8_t *copy = malloc(MAX(request.len, 1));
	struct test_frame reply;

	memcpy(copy, request.data, request.len);
	reply.len = neighbour_answer(station, bytes_of(copy, request.len), reply.data);
	free(copy);
	free(station);
	return reply;
}

static void assert_ip_at(const struct test_frame *frame, size_t at, const char *expected)
{
	struct ip found = ip_from_v6(frame->data + at);

	assert_string_equal(ip_text(&found).text, expected);
}

static void assert_advertises_us(struct test_frame reply, const char *to, uint8_t flags)
{
	struct test_frame sealed = reply;

	assert_int_equal(reply.len, AT_ICMP + 32);
	assert_memory_equal(reply.data + AT_TYPE, "\x86\xdd\x60\0\0\0\0\x20\x3a\xff", 10);
	assert_ip_at(&reply, AT_IP + 8, OUR_IPV6);
	assert_ip_at(&reply, AT_IP + 24, to);
	assert_int_equal(reply.data[AT_ICMP], 136);
	assert_int_equal(reply.data[AT_ICMP + 4], flags);
	assert_ip_at(&reply, AT_ICMP + 8, OUR_IPV6);
	assert_memory_equal(reply.data + AT_ICMP + 24, "\2\1\2\0\0\0\0\1", 8);
	frame_seal(&sealed);
	assert_memory_equal(reply.data, sealed.data, reply.len);
}

static void test_arp_gets_our_mac(UNUSED void **state)
{
	static const uint8_t expected[] = "\2\0\0\0\0\2\2\0\0\0\0\1\x08\x06"
					  "\0\1\x08\0\6\4\0\2"
					  "\2\0\0\0\0\1\xc0\0\2\1"
					  "\2\0\0\0\0\2\xc0\0\2\2";
	struct test_frame reply = answer(frame_arp_request(OUR_IPV4));

	assert_int_equal(reply.len, sizeof(expected) - 1);
	assert_memory_equal(reply.data, expected, reply.len);
}

static void test_a_solicitation_gets_our_mac(UNUSED void **state)
{
	struct test_frame reply = answer(frame_solicitation(PEER_IPV6, OUR_IPV6));

	assert_memory_equal(reply.data, peer_mac, ETH_ALEN);
	assert_advertises_us(reply, PEER_IPV6, 0x60);
}

static void test_a_check_for_duplicates_is_answered_to_all(UNUSED void **state)
{
	struct test_frame reply = answer(frame_solicitation("::", OUR_IPV6));

	assert_memory_equal(reply.data, "\x33\x33\0\0\0\1", ETH_ALEN);
	assert_advertises_us(reply, "ff02::1", 0x20);
}

static void test_other_addresses_are_not_claimed(UNUSED void **state)
{
	assert_int_equal(answer(frame_arp_request("192.0.2.3")).len, 0);
	assert_int_equal(answer(frame_arp_request("192.0.2.255")).len, 0);
	assert_int_equal(answer(frame_arp_request(ELSEWHERE_IPV4)).len, 0);
	assert_int_equal(answer(frame_solicitation(PEER_IPV6, "2001:db8::3")).len, 0);
	assert_int_equal(answer(frame_solicitation(PEER_IPV6, "::ffff:" OUR_IPV4)).len, 0);
}

static void test_answers_are_not_answered(UNUSED void **state)
{
	struct test_frame arp_reply = frame_arp_request(OUR_IPV4);

	frame_put16(&arp_reply, AT_IP + 6, 2);
	assert_int_equal(answer(arp_reply).len, 0);
	assert_int_equal(answer(answer(frame_solicitation(PEER_IPV6, OUR_IPV6))).len, 0);
}

static void test_doubtful_solicitations_are_ignored(UNUSED void **state)
{
	struct test_frame routed = frame_solicitation(PEER_IPV6, OUR_IPV6);
	struct test_frame damaged = routed, from_group = routed;

	routed.data[AT_IP + 7]--;
	damaged.data[AT_ICMP + 2] ^= 1;
	from_group.data[ETH_ALEN] |= 1;
	assert_int_equal(answer(routed).len, 0);
	assert_int_equal(answer(damaged).len, 0);
	assert_int_equal(answer(from_group).len, 0);
	assert_int_equal(answer(frame_solicitation("ff02::2", OUR_IPV6)).len, 0);
}

static void test_requests_cut_short_are_ignored(UNUSED void **state)
{
	struct test_frame requests[] = { frame_arp_request(OUR_IPV4),
					 frame_solicitation(PEER_IPV6, OUR_IPV6) };

	for (size_t i = 0; i < ARRAY_SIZE(requests); i++)
		while (requests[i].len--)
			assert_int_equal(answer(requests[i]).len, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_arp_gets_our_mac),
		cmocka_unit_test(test_a_solicitation_gets_our_mac),
		cmocka_unit_test(test_a_check_for_duplicates_is_answered_to_all),
		cmocka_unit_test(test_other_addresses_are_not_claimed),
		cmocka_unit_test(test_answers_are_not_answered),
		cmocka_unit_test(test_doubtful_solicitations_are_ignored),
		cmocka_unit_test(test_requests_cut_short_are_ignored),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
