/* The XDP program: drops what the filter refuses, and sends plain UDP for our listeners to the
 * AF_XDP socket of the queue that it came in on. Whatever it is unsure of goes to the kernel, where
 * our sockets still answer. */
#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <linux/in.h>
#include <linux/ip.h>
#include <linux/ipv6.h>
#include <linux/udp.h>
#include <stdbool.h>

#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

#include "bpf/filter.bpf.h"
#include "bpf/steering_maps.h"

#define MORE_FRAGMENTS_OR_OFFSET bpf_htons(0x3fff)
#define MAPPED_IPV4_MARK bpf_htonl(0xffff)
#define VLAN_ID_MASK bpf_htons(0x0fff)

/* What follows the Ethernet header when its type is 802.1Q. */
struct vlan_tag {
	__be16 control;
	__be16 type;
};

volatile struct steering_settings settings;

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, STEERING_ENDPOINTS_MAX);
	__type(key, struct steering_key);
	__type(value, __u8);
} endpoints SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_XSKMAP);
	__uint(max_entries, STEERING_QUEUES_MAX);
	__type(key, __u32);
	__type(value, __u32);
} sockets SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct steering_tally);
} tallies SEC(".maps");

static __always_inline bool read_ipv4(const struct iphdr *ip, const void *end,
				      struct steering_key *key)
{
	const struct udphdr *udp = (const void *)(ip + 1);

	if ((const void *)(udp + 1) > end || ip->version != 4 || ip->ihl != sizeof(*ip) / 4 ||
	    ip->protocol != IPPROTO_UDP || ip->frag_off & MORE_FRAGMENTS_OR_OFFSET)
		return false;
	key->address[2] = MAPPED_IPV4_MARK;
	key->address[3] = ip->daddr;
	key->port = udp->dest;
	return true;
}

static __always_inline bool read_ipv6(const struct ipv6hdr *ip, const void *end,
				      struct steering_key *key)
{
	const struct udphdr *udp = (const void *)(ip + 1);

	if ((const void *)(udp + 1) > end || ip->version != 6 || ip->nexthdr != IPPROTO_UDP)
		return false;
	__builtin_memcpy(key->address, &ip->daddr, sizeof(key->address));
	key->port = udp->dest;
	return key->address[0] != 0; /* or it could pass for an IPv4 endpoint */
}

static __always_inline bool is_for_our_mac(const struct ethhdr *ethernet)
{
	__u8 difference = 0;

	for (int i = 0; i < ETH_ALEN; i++)
		difference |= ethernet->h_dest[i] ^ settings.mac[i];
	return !difference;
}

/* Fills in a zeroed `key`. A tag that has only a priority is left to the kernel. */
static __always_inline bool is_for_a_listener(const struct ethhdr *ethernet, const void *end,
					      struct steering_key *key)
{
	const struct vlan_tag *tag = (const void *)(ethernet + 1);
	const void *ip = tag;
	bool is_udp = false;
	__be16 type;

	if ((const void *)(tag + 1) > end || !is_for_our_mac(ethernet))
		return false;
	type = ethernet->h_proto;
	if (type == bpf_htons(ETH_P_8021Q) && tag->control & VLAN_ID_MASK) {
		key->vlan = tag->control & VLAN_ID_MASK;
		type = tag->type;
		ip = tag + 1;
	}
	if (type == bpf_htons(ETH_P_IP))
		is_udp = read_ipv4(ip, end, key);
	else if (type == bpf_htons(ETH_P_IPV6))
		is_udp = read_ipv6(ip, end, key);
	return is_udp && bpf_map_lookup_elem(&endpoints, key);
}

static __always_inline long steer(struct xdp_md *context, bool is_tagged)
{
	struct steering_tally *tally = bpf_map_lookup_elem(&tallies, &(__u32){ 0 });
	long action = XDP_PASS;

	if (bpf_xdp_get_buff_len(context) <=
	    settings.frame_bytes_max + (is_tagged ? sizeof(struct vlan_tag) : 0))
		action = bpf_redirect_map(&sockets, context->rx_queue_index, XDP_PASS);
	if (tally && action == XDP_REDIRECT)
		tally->steered++;
	else if (tally)
		tally->missed++;
	return action;
}

SEC("xdp")
int yodel_steer(struct xdp_md *context)
{
	const void *frame = (const void *)(long)context->data;
	const void *end = (const void *)(long)context->data_end;
	struct meter_account *account = NULL;
	struct steering_key key = { 0 };
	bool is_to_steer = settings.active && is_for_a_listener(frame, end, &key);
	long action;

	if (!filter_admits(frame, end, is_to_steer, &account))
		return XDP_DROP;
	action = is_to_steer ? steer(context, key.vlan) : XDP_PASS;
	if (action == XDP_PASS && account)
		meter_leave_pass(account);
	return (int)action;
}

char licence[] SEC("license") = "Dual MIT/GPL";
