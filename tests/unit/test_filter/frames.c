/* One set of frames and rules. Each case runs twice: in the XDP program, and in software. */
#include "base/clock.h"
#include "tests/unit/support/dice.h"
#include "tests/unit/test_filter/gate.h"

#define MODEL_RULES 48

static void start(void **state)
{
	gate_open(*state != NULL);
}

static void deny_all(void)
{
	gate_rule(RULE_DENY, "0.0.0.0/0");
	gate_rule(RULE_DENY, "::/0");
}

static struct test_frame from(const char *source)
{
	return frame_make(.from = source, .to = strchr(source, ':') ? OUR_IPV6 : OUR_IPV4);
}

static struct test_frame tcp(const char *to, uint16_t port)
{
	return as_protocol(frame_make(.to = to, .to_port = port), IPPROTO_TCP);
}

static struct test_frame fragment(unsigned flags_and_offset)
{
	struct test_frame frame = from(PEER_IPV4);

	frame_put16(&frame, AT_IP + 6, flags_and_offset);
	return frame;
}

static void no_wrapping_hides_a_denied_source(void **state)
{
	const struct test_frame v4 = from(PEER_IPV4), v6 = from(PEER_IPV6);
	const struct test_frame frames[] = {
		v4,
		v6,
		from("::5"),
		tcp(OUR_IPV4, TCP_PORT),
		tcp(OUR_IPV6, TCP_PORT),
		tcp(OUR_IPV4, PROXIED_PORT),
		with_tag(v4, ETH_P_8021Q),
		with_tag(tcp(OUR_IPV6, TCP_PORT), ETH_P_8021Q),
		with_tag(with_tag(v4, ETH_P_8021Q), ETH_P_8021AD),
		with_options(v4, 1),
		with_tag(with_options(tcp(OUR_IPV4, TCP_PORT), 10), ETH_P_8021Q),
		fragment(0x2000),
		with_extension(v6, IPPROTO_FRAGMENT, 8, 1),
		with_extension(v6, IPPROTO_AH, 24, 0),
		with_extension(v6, IPPROTO_DSTOPTS, 1200, 0),
		with_extension(with_extension(v6, IPPROTO_ROUTING, 24, 0), IPPROTO_HOPOPTS, 8, 0),
	};

	start(state);
	for (size_t i = 0; i < ARRAY_SIZE(frames); i++)
		assert_true(gate_admits(frames[i]));
	deny_all();
	for (size_t i = 0; i < ARRAY_SIZE(frames); i++)
		if (gate_admits(frames[i]))
			fail_msg("frame %zu got through", i);
	assert_int_equal(gate_drops(VERDICT_DENIED), ARRAY_SIZE(frames));
	assert_int_equal(gate_hits("0.0.0.0/0") + gate_hits("::/0"), ARRAY_SIZE(frames));
}

static void nothing_but_our_own_ports_is_touched(void **state)
{
	const struct test_frame frames[] = {
		tcp(OUR_IPV4, 22),
		tcp(OUR_IPV6, 22),
		tcp(OUR_IPV4, OUR_PORT),
		frame_make(.to_port = TCP_PORT),
		frame_make(.from_port = OUR_PORT, .to_port = 53),
		frame_make(.to = ELSEWHERE_IPV4),
		frame_make(.to = "2001:db8::3"),
		frame_make(.to = "::ffff:" OUR_IPV4),
		as_protocol(from(PEER_IPV4), IPPROTO_ICMP),
		as_protocol(from(PEER_IPV6), IPPROTO_SCTP),
		frame_arp_request(OUR_IPV4),
		frame_solicitation(PEER_IPV6, OUR_IPV6),
		/* Where ports would be, a later fragment has anybody's data. */
		fragment(1),
		with_extension(from(PEER_IPV6), IPPROTO_FRAGMENT, 8, 8),
	};

	start(state);
	deny_all();
	filter_set_rate(gate.filter, NULL, 1);
	for (size_t i = 0; i < ARRAY_SIZE(frames); i++)
		if (!gate_admits(frames[i]))
			fail_msg("frame %zu was dropped", i);
	assert_int_equal(gate_hits("0.0.0.0/0") + gate_hits("::/0"), 0);
}

static void a_frame_is_judged_once_its_ports_are_whole(void **state)
{
	struct test_frame frames[] = {
		with_tag(with_options(from(PEER_IPV4), 3), ETH_P_8021Q),
		with_tag(with_extension(from(PEER_IPV6), IPPROTO_DSTOPTS, 16, 0), ETH_P_8021Q),
	};

	start(state);
	deny_all();
	for (size_t i = 0; i < ARRAY_SIZE(frames); i++)
		for (size_t ports_end = frames[i].len - 4; frames[i].len >= ETH_HLEN;
		     frames[i].len--)
			assert_int_equal(gate_admits(frames[i]), frames[i].len < ports_end);
}

static void neither_family_reaches_into_the_other(void **state)
{
	start(state);
	gate_rule(RULE_DENY, "::/0");
	assert_true(gate_admits(from(PEER_IPV4)));
	gate_rule(RULE_REMOVE, "::/0");
	gate_rule(RULE_DENY, "0.0.0.0/0");
	assert_true(gate_admits(from(PEER_IPV6)));
}

static unsigned admitted(struct test_frame frame, unsigned count)
{
	unsigned passed = 0;

	while (count--)
		passed += gate_admits(frame);
	return passed;
}

/* The program's clock runs on, and a loaded machine can take any time over a burst. */
static void assert_burst(unsigned passed, unsigned expected, unsigned rate, uint64_t start_ns)
{
	uint64_t earned = gate.program ? (clock_now_ns() - start_ns) * rate / NS_PER_S : 0;

	assert_in_range(passed, expected, expected + earned);
}

static void each_source_has_a_rate_of_its_own(void **state)
{
	uint64_t start_ns = clock_now_ns();
	unsigned first, second, third;

	start(state);
	filter_set_rate(gate.filter, NULL, 5);
	first = admitted(from(PEER_IPV4), 3) + admitted(tcp(OUR_IPV4, TCP_PORT), 17);
	second = admitted(from("2001:db8:0:1::1"), 10) + admitted(from("2001:db8:0:1:f::2"), 10);
	third = admitted(from("2001:db8:0:2::1"), 20) + admitted(from("192.0.2.3"), 20);
	assert_burst(first, 5, 5, start_ns);
	assert_burst(second, 5, 5, start_ns);
	assert_burst(third, 10, 10, start_ns);
	assert_int_equal(gate_drops(VERDICT_OVER_RATE), 80 - first - second - third);
	filter_set_rate(gate.filter, NULL, 0);
	assert_int_equal(admitted(from(PEER_IPV4), 20), 20);
}

static void a_proxy_is_exempt_from_the_rate(void **state)
{
	struct test_frame trusted = frame_make(.from = TRUSTED_PROXY, .to_port = TCP_PORT);

	start(state);
	filter_set_rate(gate.filter, NULL, 1);
	assert_int_equal(admitted(tcp(OUR_IPV4, PROXIED_PORT), 20), 20);
	assert_int_equal(admitted(as_protocol(trusted, IPPROTO_TCP), 20), 20);
	assert_true(admitted(from(TRUSTED_PROXY), 100) < 100);
}

static void a_socket_charges_only_what_was_not_judged_before(void **state)
{
	const struct ip peer = ip_of(PEER_IPV4);
	struct shard *shard;

	start(state);
	gate_rule(RULE_ALLOW, PEER_IPV4);
	filter_set_rate(gate.filter, NULL, 5);
	gate.rig.now_ns = clock_now_ns();
	shard = rig_shard(&gate.rig, 1);
	assert_int_equal(admitted(from(PEER_IPV4), 5), 5);
	for (unsigned i = 0; i < 5; i++)
		assert_true(screen_admits_datagram(shard, &peer));
	assert_int_equal(gate_hits(PEER_IPV4), 5);
	assert_false(screen_admits_datagram(shard, &peer));
	assert_int_equal(gate_hits(PEER_IPV4), 6);
}

/* The model is a list that is searched whole, a bit at a time. */
static struct model_rule {
	struct rule rule;
	uint64_t hits;
} model[MODEL_RULES];

static bool bit_at(const struct ip *ip, unsigned bit)
{
	return ip->bytes[bit / 8] >> (7 - bit % 8) & 1;
}

static bool model_admits(const struct ip *ip)
{
	struct model_rule *best = NULL;

	for (struct model_rule *each = model; each < model + MODEL_RULES; each++) {
		const struct prefix *prefix = &each->rule.prefix;
		bool matches =
			each->rule.action != RULE_REMOVE && ip_is_v4(ip) == ip_is_v4(&prefix->ip);

		for (unsigned bit = 0; matches && bit < prefix->bits; bit++)
			matches = bit_at(ip, bit) == bit_at(&prefix->ip, bit);
		if (matches && (!best || prefix->bits > best->rule.prefix.bits))
			best = each;
	}
	if (best)
		best->hits++;
	return !best || best->rule.action == RULE_ALLOW;
}

/* Within a few bits of one address, so that prefixes nest and abut. */
static struct ip roll_address(struct dice *dice)
{
	bool is_v4 = dice_chance(dice, 50);
	struct ip ip = ip_of(is_v4 ? "198.51.100.77" : "2001:db8:5:6:7:8:9:a");

	for (unsigned flips = dice_roll(dice, 3); flips; flips--) {
		unsigned bit = IP_BITS - 1 - dice_roll(dice, is_v4 ? 32 : IP_BITS);

		ip.bytes[bit / 8] ^= 0x80 >> bit % 8;
	}
	return ip;
}

static void roll_prefixes(struct dice *dice)
{
	for (size_t count = 0; count < MODEL_RULES;) {
		struct prefix prefix = { .ip = roll_address(dice) };
		bool is_new = true;

		prefix.bits = IP_BITS - dice_roll(dice, ip_is_v4(&prefix.ip) ? 33 : IP_BITS + 1);
		prefix = prefix_network(&prefix);
		for (size_t i = 0; i < count; i++)
			is_new &= memcmp(&model[i].rule.prefix, &prefix, sizeof(prefix)) != 0;
		if (is_new)
			model[count++] = (struct model_rule){ .rule = { .prefix = prefix,
									.action = RULE_REMOVE } };
	}
}

static void change_some(struct dice *dice, unsigned percent, unsigned least_action)
{
	struct rule changes[MODEL_RULES];
	struct error error;
	size_t count = 0;

	for (struct model_rule *each = model; each < model + MODEL_RULES; each++) {
		uint8_t action = least_action + dice_roll(dice, RULE_REMOVE + 1 - least_action);

		if (!dice_chance(dice, percent) ||
		    (action == RULE_REMOVE && each->rule.action == RULE_REMOVE))
			continue;
		if (action != each->rule.action)
			each->hits = 0;
		each->rule.action = action;
		changes[count++] = each->rule;
	}
	assert_int_equal(filter_change(gate.filter, NULL, changes, count, &error), 0);
}

static void compare_with_model(struct dice *dice, uint32_t seed)
{
	for (unsigned i = 0; i < 100; i++) {
		struct ip ip = roll_address(dice);

		if (gate_admits(from(ip_text(&ip).text)) != model_admits(&ip))
			fail_msg("seed %u: the verdicts on %s differ", seed, ip_text(&ip).text);
	}
	for (struct model_rule *each = model; each < model + MODEL_RULES; each++)
		if (each->rule.action != RULE_REMOVE)
			assert_int_equal(gate_hits(prefix_text(&each->rule.prefix).text),
					 each->hits);
}

static void verdicts_and_hits_follow_a_naive_model(void **state)
{
	start(state);
	for (uint32_t seed = 0; seed < 20; seed++) {
		struct dice dice = dice_seeded(seed);

		roll_prefixes(&dice);
		for (unsigned round = 0; round < 10; round++) {
			change_some(&dice, 20, RULE_DENY);
			compare_with_model(&dice, seed);
		}
		change_some(&dice, 100, RULE_REMOVE);
		assert_int_equal(filter_rules(gate.filter)->count, 0);
	}
}

static void a_new_program_has_the_rules_and_the_counts(UNUSED void **state)
{
	gate_open(true);
	gate_rule(RULE_DENY, PEER_IPV4);
	assert_false(gate_admits(from(PEER_IPV4)));
	gate_load_program();
	assert_false(gate_admits(from(PEER_IPV4)));
	assert_int_equal(gate_hits(PEER_IPV4), 2);
	assert_int_equal(gate_drops(VERDICT_DENIED), 2);
}

/* clang-format off */
#define in_both(test) \
	{ #test "_in_xdp", test, NULL, gate_close, &gate }, \
	{ #test "_in_software", test, NULL, gate_close, NULL }
/* clang-format on */

int run_frame_cases(void)
{
	const struct CMUnitTest frames[] = {
		in_both(no_wrapping_hides_a_denied_source),
		in_both(nothing_but_our_own_ports_is_touched),
		in_both(a_frame_is_judged_once_its_ports_are_whole),
		in_both(neither_family_reaches_into_the_other),
		in_both(each_source_has_a_rate_of_its_own),
		in_both(a_proxy_is_exempt_from_the_rate),
		in_both(a_socket_charges_only_what_was_not_judged_before),
		in_both(verdicts_and_hits_follow_a_naive_model),
		gate_test(a_new_program_has_the_rules_and_the_counts),
	};

	return cmocka_run_group_tests(frames, NULL, NULL);
}
