/* The XDP program, run by the kernel on frames that it is handed. It is attached to nothing. */
#include <bpf/bpf.h>
#include <errno.h>
#include <linux/if_xdp.h>
#include <unistd.h>

#include "bpf/steering.h"
#include "tests/unit/support/frames.h"
#include "tests/unit/support/unit.h"

static struct steering *steering;
static int xsk_fd = -1;

static void start(void)
{
	const struct endpoint ipv4 = { ip_of(OUR_IPV4), OUR_PORT };
	const struct endpoint ipv6 = { ip_of(OUR_IPV6), OUR_PORT };
	struct error error;
	int result = steering_load("test", NULL, &steering, &error);

	if (result == -EPERM) {
		print_message("needs root\n");
		skip();
	}
	assert_int_equal(result, 0);
	xsk_fd = socket(AF_XDP, SOCK_RAW, 0);
	assert_int_equal(setsockopt(xsk_fd, SOL_XDP, XDP_RX_RING, &(int){ 64 }, sizeof(int)), 0);
	assert_int_equal(steering_add_socket(steering, 0, xsk_fd, &error), 0);
	assert_int_equal(steering_add_endpoint(steering, &ipv4, 0, &error), 0);
	assert_int_equal(steering_add_endpoint(steering, &ipv6, 0, &error), 0);
	steering_start(steering, our_mac, 1500);
}

static void close_socket(void)
{
	if (xsk_fd >= 0)
		close(xsk_fd);
	xsk_fd = -1;
}

static int stop(UNUSED void **state)
{
	close_socket();
	steering_free(steering);
	steering = NULL;
	return 0;
}

static bool is_steered(struct test_frame frame)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .data_in = frame.data, .data_size_in = frame.len);

	assert_int_equal(bpf_prog_test_run_opts(steering_program_fd(steering), &run), 0);
	assert_true(run.retval == XDP_REDIRECT || run.retval == XDP_PASS);
	return run.retval == XDP_REDIRECT;
}

static bool is_steered_with(const char *to, size_t at, unsigned number)
{
	struct test_frame frame = frame_make(.to = to);

	frame_put16(&frame, at, number);
	return is_steered(frame);
}

static void assert_tally(uint64_t steered, uint64_t missed)
{
	assert_int_equal(steering_tally(steering).steered, steered);
	assert_int_equal(steering_tally(steering).missed, missed);
}

static void test_our_datagrams_are_steered(UNUSED void **state)
{
	start();
	assert_true(is_steered(frame_make(.to = OUR_IPV4)));
	assert_true(is_steered(frame_make(.to = OUR_IPV6)));
	assert_tally(2, 0);
}

static void test_datagrams_for_others_pass(UNUSED void **state)
{
	start();
	assert_false(is_steered(frame_make(.to_port = OUR_PORT + 1)));
	assert_false(is_steered(frame_make(.to = OUR_IPV6, .to_port = OUR_PORT + 1)));
	assert_false(is_steered(frame_make(.to = ELSEWHERE_IPV4)));
	assert_false(is_steered(frame_make(.to = "2001:db8::3")));
	assert_false(is_steered(frame_make(.to = "::ffff:" OUR_IPV4)));
	assert_false(is_steered(frame_make(.to_mac = peer_mac)));
	assert_tally(0, 0);
}

static void test_all_but_plain_whole_udp_passes(UNUSED void **state)
{
	start();
	assert_false(is_steered(frame_arp_request(OUR_IPV4)));
	assert_false(is_steered(frame_solicitation(PEER_IPV6, OUR_IPV6)));
	assert_false(is_steered_with(OUR_IPV4, AT_TYPE, ETHERTYPE_VLAN));
	assert_false(is_steered_with(OUR_IPV4, AT_IP, 0x4600));
	assert_false(is_steered_with(OUR_IPV4, AT_IP + 6, 0x2000));
	assert_false(is_steered_with(OUR_IPV4, AT_IP + 6, 1));
	assert_false(is_steered_with(OUR_IPV4, AT_IP + 8, IPPROTO_TCP));
	assert_false(is_steered_with(OUR_IPV6, AT_IP + 6, IPPROTO_FRAGMENT << 8));
}

static struct test_frame tagged(struct test_frame frame, unsigned control)
{
	memmove(frame.data + AT_TYPE + 4, frame.data + AT_TYPE, frame.len - AT_TYPE);
	frame_put16(&frame, AT_TYPE, ETHERTYPE_VLAN);
	frame_put16(&frame, AT_TYPE + 2, control);
	frame.len += 4;
	return frame;
}

static void test_an_endpoint_is_steered_only_on_its_own_vlan(UNUSED void **state)
{
	static const uint8_t zeros[1473];
	const struct endpoint on_vlan = { ip_of(ELSEWHERE_IPV4), OUR_PORT };
	const struct test_frame frame = frame_make(.to = ELSEWHERE_IPV4);
	struct error error;

	start();
	assert_int_equal(steering_add_endpoint(steering, &on_vlan, 300, &error), 0);
	assert_true(is_steered(tagged(frame, 300)));
	assert_true(is_steered(tagged(frame, 0xe000 | 300)));
	assert_false(is_steered(frame));
	assert_false(is_steered(tagged(frame, 301)));
	assert_false(is_steered(tagged(tagged(frame, 300), 300)));
	assert_false(is_steered(tagged(frame_make(.to = OUR_IPV4), 300)));
	assert_false(is_steered(tagged(frame_make(.to = OUR_IPV4), 0xe000)));
	for (size_t len = 1472; len <= 1473; len++)
		is_steered(tagged(frame_make(.to = ELSEWHERE_IPV4, .payload = bytes_of(zeros, len)),
				  300));
	assert_tally(3, 1);
}

static void test_a_frame_cut_short_passes(UNUSED void **state)
{
	struct test_frame frames[] = { frame_make(.to = OUR_IPV4), frame_make(.to = OUR_IPV6) };

	start();
	for (size_t i = 0; i < ARRAY_SIZE(frames); i++)
		while (--frames[i].len >= ETH_HLEN)
			assert_false(is_steered(frames[i]));
}

static void test_what_a_bypass_cannot_take_is_missed(UNUSED void **state)
{
	static const uint8_t zeros[1473];

	start();
	assert_true(is_steered(frame_make(.payload = bytes_of(zeros, 1472))));
	assert_false(is_steered(frame_make(.payload = bytes_of(zeros, 1473))));
	close_socket();
	assert_false(is_steered(frame_make(.to = OUR_IPV4)));
	assert_tally(1, 2);
}

static void test_stopping_passes_everything_and_forgets_the_endpoints(UNUSED void **state)
{
	start();
	steering_stop(steering);
	assert_false(is_steered(frame_make(.to = OUR_IPV4)));
	steering_start(steering, our_mac, 1500);
	assert_false(is_steered(frame_make(.to = OUR_IPV4)));
	assert_false(is_steered(frame_make(.to = OUR_IPV6)));
	assert_tally(0, 0);
}

#define program_test(test) cmocka_unit_test_teardown(test, stop)

int main(void)
{
	const struct CMUnitTest tests[] = {
		program_test(test_our_datagrams_are_steered),
		program_test(test_datagrams_for_others_pass),
		program_test(test_all_but_plain_whole_udp_passes),
		program_test(test_an_endpoint_is_steered_only_on_its_own_vlan),
		program_test(test_a_frame_cut_short_passes),
		program_test(test_what_a_bypass_cannot_take_is_missed),
		program_test(test_stopping_passes_everything_and_forgets_the_endpoints),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
