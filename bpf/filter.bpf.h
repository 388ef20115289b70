/* The XDP program's filter. core/screen.c does the same in software.
 *
 * These maps only declare their shapes: the loader puts in those of bpf/xdp_filter.c, which outlast
 * any one program.
 */
#pragma once

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "bpf/filter_maps.h"

struct {
	__uint(type, BPF_MAP_TYPE_LPM_TRIE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1);
	__type(key, struct trie_key);
	__type(value, struct trie_value);
} filter_trie SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__type(key, struct filter_target);
	__type(value, __u32);
} filter_guards SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct meter);
} filter_meter SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct filter_tally);
} filter_tallies SEC(".maps");

static __always_inline struct trie_value *look_up(const __u32 source[4], __u32 list)
{
	struct trie_key key = {
		.bits = TRIE_LIST_BITS + 128,
		.list = list | (address_is_ipv4(source) ? TRIE_IPV4 : 0),
		.address = { source[0], source[1], source[2], source[3] },
	};

	return bpf_map_lookup_elem(&filter_trie, &key);
}

static __always_inline bool refuse(bool is_denied)
{
	struct filter_tally *tally = bpf_map_lookup_elem(&filter_tallies, &(__u32){ 0 });

	if (tally && is_denied)
		tally->denied++;
	else if (tally)
		tally->over_rate++;
	return false;
}

static __always_inline bool judge(struct meter *meter, const struct filter_heading *heading,
				  enum guard guard, struct meter_account **account)
{
	struct trie_value *rule = look_up(heading->source, 0);
	__u64 interval_ns = shared_load(meter->interval_ns), now_ns;

	if (rule)
		shared_add(rule->hits, 1);
	if (rule && rule->action == RULE_DENY)
		return refuse(true);
	if (interval_ns && heading->target.protocol == PROTOCOL_TCP &&
	    (guard == GUARD_PROXIED || look_up(heading->source, TRIE_PROXIES)))
		interval_ns = 0;
	if (!rule && !interval_ns)
		return true;
	now_ns = bpf_ktime_get_ns();
	*account = meter_account(meter, heading->source, now_ns);
	return meter_charge(*account, interval_ns, now_ns) || refuse(false);
}

/* `is_ours`: it is known to be for a listener. If the frame was counted or charged, gives the
 * account in which to leave a pass, should it go on to the kernel. */
static __always_inline bool filter_admits(const void *frame, const void *end, bool is_ours,
					  struct meter_account **account)
{
	struct meter *meter = bpf_map_lookup_elem(&filter_meter, &(__u32){ 0 });
	struct filter_heading heading = { 0 };
	const __u32 *guard;

	if (!meter || !shared_load(meter->is_needed) || !frame_read_heading(frame, end, &heading))
		return true;
	if (is_ours)
		return judge(meter, &heading, GUARD_DIRECT, account);
	guard = bpf_map_lookup_elem(&filter_guards, &heading.target);
	return !guard || judge(meter, &heading, *guard, account);
}
