#include "uring/udp_receive.h"

#include <netinet/udp.h>

#include "core/shard.h"

/* These two return whether the datagram was sent to this host alone. */
static bool read_destination_v4(const struct cmsghdr *control, struct ip *local)
{
	struct in_pktinfo info;

	memcpy(&info, CMSG_DATA(control), sizeof(info));
	*local = ip_from_v4(&info.ipi_addr);
	/* A subnet's broadcast address looks like any other, but the kernel would answer it from
	 * a different one. */
	return info.ipi_addr.s_addr == info.ipi_spec_dst.s_addr;
}

static bool read_destination_v6(const struct cmsghdr *control, struct ip *local)
{
	struct in6_pktinfo info;

	memcpy(&info, CMSG_DATA(control), sizeof(info));
	*local = ip_from_v6(&info.ipi6_addr);
	return ip_is_unicast(local);
}

static void count_kernel_drops(struct udp_receiver *receiver, const struct cmsghdr *control)
{
	uint32_t total;

	memcpy(&total, CMSG_DATA(control), sizeof(total));
	shard_count(receiver->shard, drop_udp_receive, total - receiver->kernel_drops);
	receiver->kernel_drops = total;
}

static bool is_control(const struct cmsghdr *control, int level, int type)
{
	return control->cmsg_level == level && control->cmsg_type == type;
}

static bool read_controls(struct udp_receiver *receiver, struct msghdr *header, struct ip *local,
			  int *segment)
{
	bool is_unicast = true;

	for (struct cmsghdr *at = CMSG_FIRSTHDR(header); at; at = CMSG_NXTHDR(header, at)) {
		if (is_control(at, IPPROTO_IP, IP_PKTINFO))
			is_unicast = read_destination_v4(at, local);
		else if (is_control(at, IPPROTO_IPV6, IPV6_PKTINFO))
			is_unicast = read_destination_v6(at, local);
		else if (is_control(at, SOL_SOCKET, SO_RXQ_OVFL))
			count_kernel_drops(receiver, at);
		else if (is_control(at, SOL_UDP, UDP_GRO))
			memcpy(segment, CMSG_DATA(at), sizeof(*segment));
	}
	return is_unicast;
}

static void admit(struct shard *shard, const struct datagram *datagram, bool is_unicast)
{
	if (!is_unicast)
		shard_count(shard, drop_bad_address, 1);
	else if (!shard_screens(shard) || screen_admits_datagram(shard, &datagram->flow.remote.ip))
		datagram_received(shard, datagram);
}

/* The kernel may hand over a train: datagrams of one flow and, but for the last, of one size. */
void udp_received(struct udp_receiver *receiver, struct msghdr *header, struct bytes payload)
{
	const union socket_address *remote = header->msg_name;
	struct datagram datagram = {
		.flow.listener = receiver->listener,
		.flow.local = receiver->listener->endpoint.ip,
		.flow.remote = endpoint_from_socket(remote),
		.flow.scope = remote->any.sa_family == AF_INET6 ? remote->v6.sin6_scope_id : 0,
	};
	int segment = UDP_PAYLOAD_MAX;
	bool is_unicast = read_controls(receiver, header, &datagram.flow.local, &segment);

	do {
		datagram.payload = bytes_of(payload.data, MIN(payload.len, (size_t)segment));
		payload = bytes_after(payload, datagram.payload.len);
		admit(receiver->shard, &datagram, is_unicast);
		shard_count(receiver->shard, udp_coalesced_in, payload.len > 0);
	} while (payload.len);
}
