/* How to reach the server. The kernel sends it one empty datagram, and we read that frame on its
 * way out, so rules, routes, ARP and neighbour discovery all stay the kernel's work. */
#include <errno.h>
#include <linux/if_packet.h>
#include <net/if_arp.h>
#include <unistd.h>

#include "base/clock.h"
#include "client/command/interrupt.h"
#include "packet/headers.h"
#include "tests/bench/raw/device.h"

/* Returns 0 or -1, with errno. */
static int send_probe(int fd, const struct device *device, unsigned ifindex)
{
	union socket_address server;
	socklen_t len = endpoint_to_socket(&device->server, &server);

	if (setsockopt(fd, SOL_SOCKET, SO_BINDTOIFINDEX, &ifindex, sizeof(ifindex)) ||
	    connect(fd, &server.any, len))
		return -1;
	return (int)send(fd, "", 0, 0);
}

/* Notes the address and the MTU that the kernel chose, and returns the port. */
static uint16_t take_route(int fd, struct device *device)
{
	bool is_v4 = ip_is_v4(&device->server.ip);
	union socket_address address = { 0 };
	struct endpoint local;

	getsockname(fd, &address.any, &(socklen_t){ sizeof(address) });
	getsockopt(fd, is_v4 ? SOL_IP : SOL_IPV6, is_v4 ? IP_MTU : IPV6_MTU, &device->mtu,
		   &(socklen_t){ sizeof(device->mtu) });
	local = endpoint_from_socket(&address);
	device->local = local.ip;
	device->mtu = MIN(device->mtu, QUEUE_MTU_MAX);
	return local.port;
}

/* Reads one frame, and takes its addresses if it is the probe. */
static bool take_probe(int tap_fd, struct device *device, uint16_t port)
{
	bool is_v4 = ip_is_v4(&device->local);
	uint8_t frame[ETH_HLEN + sizeof(struct ipv6_header) + sizeof(struct udp_header)];
	struct sockaddr_ll from = { 0 };
	ssize_t len = recvfrom(tap_fd, frame, sizeof(frame), MSG_DONTWAIT, (struct sockaddr *)&from,
			       &(socklen_t){ sizeof(from) });
	struct cursor cursor = cursor_over(bytes_of(frame, (size_t)MAX(len, 0)));
	const struct ethernet_header *ethernet = take_header(&cursor, struct ethernet_header);
	const struct udp_header *udp;

	cursor_take(&cursor, is_v4 ? sizeof(struct ipv4_header) : sizeof(struct ipv6_header));
	udp = take_header(&cursor, struct udp_header);
	if (!ethernet || !udp || from.sll_pkttype != PACKET_OUTGOING ||
	    from.sll_hatype != ARPHRD_ETHER || udp->source != htons(port) ||
	    udp->destination != htons(device->server.port))
		return false;
	memcpy(device->mac, ethernet->source, ETH_ALEN);
	memcpy(device->next_hop, ethernet->destination, ETH_ALEN);
	return true;
}

static int watch_probe(int tap_fd, int fd, struct device *device, const struct plan *plan,
		       struct error *error)
{
	uint64_t deadline_ns = clock_now_ns() + plan->timeout_ns;
	struct pollfd tap = { .fd = tap_fd, .events = POLLIN };
	uint16_t port = take_route(fd, device);

	while (clock_now_ns() < deadline_ns && interrupt_poll(&tap, 1, deadline_ns)) {
		if (take_probe(tap_fd, device, port))
			return 0;
	}
	return error_set(error, -EHOSTUNREACH,
			 "%s: no Ethernet frame leaves it for %s; see 'ip route get' and "
			 "'ip neighbour'",
			 plan->xdp_interface, ip_text(&device->server.ip).text);
}

int device_find_path(struct device *device, const struct plan *plan, unsigned ifindex,
		     struct error *error)
{
	const struct sockaddr_ll interface = { .sll_family = AF_PACKET,
					       .sll_protocol = htons(ETH_P_ALL),
					       .sll_ifindex = (int)ifindex };
	int tap_fd = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0);
	int fd, failure;

	if (tap_fd < 0)
		return error_set(error, -errno, "cannot open a packet socket: %s; --xdp needs root",
				 strerror(errno));
	fd = socket(ip_is_v4(&device->server.ip) ? AF_INET : AF_INET6, SOCK_DGRAM | SOCK_CLOEXEC,
		    0);
	if (fd < 0 || bind(tap_fd, (const struct sockaddr *)&interface, sizeof(interface)) ||
	    send_probe(fd, device, ifindex))
		failure = error_set(error, -errno, "%s: cannot send by it: %s", plan->xdp_interface,
				    strerror(errno));
	else
		failure = watch_probe(tap_fd, fd, device, plan, error);
	if (fd >= 0)
		close(fd);
	close(tap_fd);
	return failure;
}
