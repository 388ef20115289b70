#include <bpf/bpf.h>
#include <errno.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <linux/if.h> /* after net/if.h, whose flags it adds to */

#include "control/doctor/gather.h"
#include "control/doctor/xdp_features.h"
#include "control/nic/vetting.h"

struct search {
	const char *name;
	unsigned ifindex; /* 0 until it is found */
	struct link_facts *link;
};

static const struct nlattr *field(const struct nlmsghdr *message, uint16_t type)
{
	return netlink_find(message, sizeof(struct ifinfomsg), type);
}

static void note_program(const struct nlattr *xdp, struct link_facts *link)
{
	struct bpf_prog_info info = { 0 };
	uint32_t len = sizeof(info);
	int fd;

	link->program_id = netlink_u32(netlink_find_nested(xdp, IFLA_XDP_PROG_ID));
	link->program_is_generic = netlink_find_nested(xdp, IFLA_XDP_SKB_PROG_ID);
	if (!link->program_id || (fd = bpf_prog_get_fd_by_id(link->program_id)) < 0)
		return;
	if (bpf_obj_get_info_by_fd(fd, &info, &len) == 0)
		snprintf(link->program_name, sizeof(link->program_name), "%s", info.name);
	close(fd);
}

static int note_link(const struct nlmsghdr *message, void *context)
{
	const struct ifinfomsg *header = mnl_nlmsg_get_payload(message);
	struct search *search = context;
	struct link_facts *link = search->link;

	if (strcmp(netlink_text(field(message, IFLA_IFNAME)), search->name) != 0)
		return 0;
	search->ifindex = (unsigned)header->ifi_index;
	snprintf(link->name, sizeof(link->name), "%s", search->name);
	snprintf(link->kind, sizeof(link->kind), "%s",
		 netlink_text(netlink_find_nested(field(message, IFLA_LINKINFO), IFLA_INFO_KIND)));
	if_indextoname(netlink_u32(field(message, IFLA_MASTER)), link->master);
	if (strcmp(link->kind, "vlan") == 0 && !field(message, IFLA_LINK_NETNSID))
		if_indextoname(netlink_u32(field(message, IFLA_LINK)), link->lower);
	link->is_ethernet = header->ifi_type == ARPHRD_ETHER;
	link->is_up = header->ifi_flags & IFF_UP;
	link->has_carrier = header->ifi_flags & IFF_LOWER_UP;
	link->mtu = netlink_u32(field(message, IFLA_MTU));
	note_program(field(message, IFLA_XDP), link);
	return 0;
}

static int note_member(const struct nlmsghdr *message, void *context)
{
	struct search *search = context;

	if (netlink_u32(field(message, IFLA_MASTER)) == search->ifindex)
		snprintf(search->link->lower, sizeof(search->link->lower), "%s",
			 netlink_text(field(message, IFLA_IFNAME)));
	return 0;
}

static int note_address(const struct nlmsghdr *message, void *context)
{
	const struct ifaddrmsg *header = mnl_nlmsg_get_payload(message);
	struct search *search = context;

	if (header->ifa_index == search->ifindex && header->ifa_scope < RT_SCOPE_LINK)
		search->link->has_address = true;
	return 0;
}

/* Any socket carries this. A driver that does not answer leaves `command` as it was. */
static void ask_driver(const struct netlink *netlink, const char *name, void *command)
{
	struct ifreq request = { .ifr_data = command };

	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", name);
	ioctl(mnl_socket_get_fd(netlink->socket), SIOCETHTOOL, &request);
}

static void note_driver(const struct netlink *netlink, struct link_facts *link)
{
	struct ethtool_drvinfo driver = { .cmd = ETHTOOL_GDRVINFO };
	struct ethtool_channels channels = { .cmd = ETHTOOL_GCHANNELS };

	ask_driver(netlink, link->name, &driver);
	ask_driver(netlink, link->name, &channels);
	snprintf(link->driver, sizeof(link->driver), "%s", driver.driver);
	link->queues = MAX(channels.combined_count + channels.rx_count, 1);
	link->queues_are_combined = channels.combined_count;
	link->queues_max = link->queues_are_combined ? channels.max_combined : channels.max_rx;
}

/* By a dump, since the kernel tries to load a module for an unknown name that an ioctl gives. */
static int find_link(struct netlink *netlink, struct search *search)
{
	int result =
		netlink_dump(netlink, RTM_GETLINK, sizeof(struct ifinfomsg), note_link, search);

	if (result || !search->ifindex)
		return result;
	note_driver(netlink, search->link);
	search->link->xdp = xdp_features_of(search->ifindex);
	result = netlink_dump(netlink, RTM_GETLINK, sizeof(struct ifinfomsg), note_member, search);
	return result ? result
		      : netlink_dump(netlink, RTM_GETADDR, sizeof(struct ifaddrmsg), note_address,
				     search);
}

static int note_stack(struct netlink *netlink, const struct search *search, struct error *error)
{
	struct probe *move = &search->link->move;
	struct stack *stack;
	int result = stack_read(netlink, search->ifindex, &stack, error);

	if (result)
		return result;
	search->link->has_default_route = *stack->default_route;
	move->code = vet_stack(netlink, stack, true, &move->error);
	free(stack);
	return 0;
}

static int examine(struct netlink *netlink, struct search *search, struct error *error)
{
	int result = find_link(netlink, search);

	if (result)
		return error_set(error, result, "cannot read the interfaces: %s; try again",
				 netlink->reason);
	if (!search->ifindex)
		return error_set(
			error, -ENODEV,
			"%.60s: no such interface; 'yodelctl nic list' shows the NICs, and "
			"'ip link' every interface",
			search->name);
	return note_stack(netlink, search, error);
}

int gather_link(const char *name, struct link_facts *link, struct error *error)
{
	struct search search = { .name = name, .link = link };
	struct netlink netlink;
	int result = netlink_open(&netlink, error);

	if (result)
		return result;
	result = examine(&netlink, &search, error);
	netlink_close(&netlink);
	return result;
}
