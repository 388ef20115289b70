#include "tests/unit/test_filter/gate.h"

#include <bpf/bpf.h>
#include <stdlib.h>

#include "control/filter_text.h"
#include "proto/proxy.h"

struct gate gate;

struct prefix prefix_of(const char *text)
{
	struct prefix prefix;
	struct error error;

	assert_int_equal(filter_parse_prefix(bytes_of_text(text), &prefix, &error), 0);
	return prefix;
}

static void place_listeners(struct rig *rig)
{
	struct listener *listeners = rig->listeners;

	for (unsigned i = 0; i < RIG_LISTENERS; i++)
		listeners[i].endpoint.ip = ip_of(OUR_IPV4);
	listeners[RIG_CHAT_TCP].endpoint = (struct endpoint){ ip_of(OUR_IPV6), TCP_PORT };
	listeners[RIG_CHAT_UDP].endpoint = (struct endpoint){ ip_of(OUR_IPV6), OUR_PORT };
	listeners[RIG_RESP_TCP].preamble = &proxy_codec;
	rig->settings.trusted_proxies = (struct prefix_list){ 1, { prefix_of(TRUSTED_PROXY) } };
}

void gate_load_program(void)
{
	struct error error;

	steering_free(gate.program);
	assert_int_equal(steering_load("test", filter_maps(gate.filter), &gate.program, &error), 0);
}

void gate_open(bool in_xdp)
{
	const struct filter_options options = { .rules = &no_rules, .wants_xdp = in_xdp };
	struct error error;

	rig_init(&gate.rig);
	place_listeners(&gate.rig);
	rig_start(&gate.rig, 2);
	assert_int_equal(filter_open(&options, gate.rig.hub, &gate.filter, &error), 0);
	if (in_xdp && !filter_maps(gate.filter)) {
		print_message("needs root\n");
		skip();
	}
	if (in_xdp)
		gate_load_program();
}

int gate_close(UNUSED void **state)
{
	rig_stop(&gate.rig);
	steering_free(gate.program);
	filter_close(gate.filter);
	gate.program = NULL;
	return 0;
}

void gate_rule(enum rule_action action, const char *prefix)
{
	struct rule rule = { .prefix = prefix_of(prefix), .action = action };
	struct error error;

	assert_int_equal(filter_change(gate.filter, NULL, &rule, 1, &error), 0);
}

uint64_t gate_hits(const char *prefix)
{
	const struct prefix parsed = prefix_of(prefix);
	const struct rule *rule = rules_find(filter_rules(gate.filter), &parsed);

	assert_non_null(rule);
	return filter_hits(gate.filter, rule);
}

bool gate_admits(struct test_frame frame)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .data_in = frame.data, .data_size_in = frame.len);
	struct shard *shard = rig_shard(&gate.rig, 0);
	uint8_t *exact;
	bool admits;

	if (gate.program) {
		assert_int_equal(bpf_prog_test_run_opts(steering_program_fd(gate.program), &run),
				 0);
		assert_true(run.retval == XDP_PASS || run.retval == XDP_DROP);
		return run.retval == XDP_PASS;
	}
	/* So that a sanitizer sees any read past its end. */
	exact = memcpy(malloc(frame.len), frame.data, frame.len);
	admits = !shard_screens(shard) || screen_admits_frame(shard, bytes_of(exact, frame.len));
	free(exact);
	return admits;
}

uint64_t gate_drops(enum verdict verdict)
{
	bool is_denied = verdict == VERDICT_DENIED;
	enum counter xdp = is_denied ? COUNTER_drop_xdp_denied : COUNTER_drop_xdp_rate;
	enum counter software = is_denied ? COUNTER_drop_filter_denied : COUNTER_drop_filter_rate;

	filter_collect_counts(gate.filter);
	assert_int_equal(rig_counter(&gate.rig, gate.program ? software : xdp), 0);
	return rig_counter(&gate.rig, gate.program ? xdp : software);
}

static void make_gap(struct test_frame *frame, size_t at, size_t len)
{
	memmove(frame->data + at + len, frame->data + at, frame->len - at);
	memset(frame->data + at, 0, len);
	frame->len += len;
}

struct test_frame as_protocol(struct test_frame frame, uint8_t protocol)
{
	frame.data[AT_IP + (frame.data[AT_IP] >> 4 == 4 ? 9 : 6)] = protocol;
	return frame;
}

struct test_frame with_tag(struct test_frame frame, unsigned type)
{
	make_gap(&frame, AT_TYPE, 4);
	frame_put16(&frame, AT_TYPE, type);
	frame_put16(&frame, AT_TYPE + 2, 300);
	return frame;
}

struct test_frame with_options(struct test_frame frame, unsigned words)
{
	make_gap(&frame, AT_IPV4_UDP, (size_t)words * 4);
	frame.data[AT_IP] += words;
	return frame;
}

struct test_frame with_extension(struct test_frame frame, uint8_t kind, unsigned len,
				 unsigned second_word)
{
	make_gap(&frame, AT_IPV6_UDP, len);
	frame.data[AT_IPV6_UDP] = frame.data[AT_IP + 6];
	frame.data[AT_IPV6_UDP + 1] = kind == IPPROTO_AH ? len / 4 - 2 : len / 8 - 1;
	frame_put16(&frame, AT_IPV6_UDP + 2, second_word);
	return as_protocol(frame, kind);
}
