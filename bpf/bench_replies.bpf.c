/* For yodel-bench --xdp: gives its sockets the server's datagrams to its flows, and the kernel all
 * else. */
#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <linux/in.h>
#include <linux/ip.h>
#include <linux/ipv6.h>
#include <linux/udp.h>

#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

const volatile __u32 server_ip[4]; /* an IPv4 address is mapped */
const volatile __u16 server_port, first_port, flow_count;

/* By receive queue. The loader sizes it. */
struct {
	__uint(type, BPF_MAP_TYPE_XSKMAP);
	__type(key, __u32);
	__type(value, __u32);
} sockets SEC(".maps");

static __always_inline struct udphdr *from_ipv4_server(struct iphdr *ip, void *end)
{
	if ((void *)(ip + 1) > end || ip->protocol != IPPROTO_UDP || ip->saddr != server_ip[3])
		return NULL;
	return (void *)(ip + 1);
}

static __always_inline struct udphdr *from_ipv6_server(struct ipv6hdr *ip, void *end)
{
	if ((void *)(ip + 1) > end || ip->nexthdr != IPPROTO_UDP)
		return NULL;
	for (int i = 0; i < 4; i++) {
		if (ip->saddr.in6_u.u6_addr32[i] != server_ip[i])
			return NULL;
	}
	return (void *)(ip + 1);
}

SEC("xdp")
int yodel_bench(struct xdp_md *context)
{
	struct ethhdr *ethernet = (void *)(long)context->data;
	void *end = (void *)(long)context->data_end, *ip = ethernet + 1;
	struct udphdr *udp = NULL;

	if (ip > end)
		return XDP_PASS;
	if (ethernet->h_proto == bpf_htons(ETH_P_IP))
		udp = from_ipv4_server(ip, end);
	else if (ethernet->h_proto == bpf_htons(ETH_P_IPV6))
		udp = from_ipv6_server(ip, end);
	if (!udp || (void *)(udp + 1) > end || bpf_ntohs(udp->source) != server_port ||
	    (__u16)(bpf_ntohs(udp->dest) - first_port) >= flow_count)
		return XDP_PASS;
	return bpf_redirect_map(&sockets, context->rx_queue_index, XDP_PASS);
}
