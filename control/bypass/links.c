#include "control/bypass/links.h"

#include <errno.h>
#include <linux/ipv6.h>
#include <net/if.h>

#include "control/bypass/tables.h"
#include "packet/headers.h"
#include "packet/queue.h"

struct address_list {
	const struct links *links;
	bool strips_tags;
	struct station_address *items;
	unsigned count;
};

static const struct nlattr *link_attribute(const struct nlmsghdr *message, uint16_t type)
{
	return netlink_find(message, sizeof(struct ifinfomsg), type);
}

/* A router's advertisement, or a sysctl, can set it below the interface's. */
static unsigned read_ipv6_mtu(const struct nlmsghdr *message)
{
	const struct nlattr *settings = netlink_find_nested(
		netlink_find_nested(link_attribute(message, IFLA_AF_SPEC), AF_INET6),
		IFLA_INET6_CONF);

	return settings ? ((const uint32_t *)mnl_attr_get_payload(settings))[DEVCONF_MTU6] : 0;
}

static void add_link(struct links *links, const struct nlmsghdr *message, uint16_t vlan)
{
	const struct ifinfomsg *info = mnl_nlmsg_get_payload(message);
	unsigned mtu = MIN(netlink_u32(link_attribute(message, IFLA_MTU)), links->device.mtu);
	unsigned ipv6_mtu = read_ipv6_mtu(message);

	links->items[links->count++] = (struct link){ .ifindex = (unsigned)info->ifi_index,
						      .vlan = vlan,
						      .ipv4_mtu = (uint16_t)mtu,
						      .ipv6_mtu = (uint16_t)MIN(ipv6_mtu, mtu) };
}

static int take_interface(const struct nlmsghdr *message, void *context)
{
	const uint8_t *mac = mac_of_attribute(link_attribute(message, IFLA_ADDRESS));
	struct links *links = context;

	if (mac)
		memcpy(links->device.mac, mac, ETH_ALEN);
	add_link(links, message, 0);
	return 0;
}

/* 0 unless it is an 802.1Q VLAN. */
static uint16_t read_vlan_id(const struct nlmsghdr *message)
{
	const struct nlattr *info = link_attribute(message, IFLA_LINKINFO);
	const struct nlattr *data = netlink_find_nested(info, IFLA_INFO_DATA);
	const struct nlattr *id, *protocol;

	if (strcmp(netlink_text(netlink_find_nested(info, IFLA_INFO_KIND)), "vlan") != 0)
		return 0;
	id = netlink_find_nested(data, IFLA_VLAN_ID);
	protocol = netlink_find_nested(data, IFLA_VLAN_PROTOCOL);
	if (!id || !protocol || mnl_attr_get_u16(protocol) != htons(ETHERTYPE_VLAN))
		return 0;
	return mnl_attr_get_u16(id);
}

static int take_vlan(const struct nlmsghdr *message, void *context)
{
	const struct ifinfomsg *info = mnl_nlmsg_get_payload(message);
	const uint8_t *mac = mac_of_attribute(link_attribute(message, IFLA_ADDRESS));
	uint16_t vlan = read_vlan_id(message);
	struct links *links = context;

	/* With a namespace's id, IFLA_LINK is an index in that one. */
	if (!vlan || netlink_u32(link_attribute(message, IFLA_LINK)) != links->device.ifindex ||
	    link_attribute(message, IFLA_LINK_NETNSID))
		return 0;
	if (info->ifi_flags & IFF_UP && mac && memcmp(mac, links->device.mac, ETH_ALEN) == 0 &&
	    links->count < ARRAY_SIZE(links->items))
		add_link(links, message, vlan);
	return 0;
}

static int read_vlans(struct links *links, struct netlink *netlink)
{
	union netlink_request request;
	struct nlmsghdr *header =
		netlink_begin(&request, RTM_GETLINK, NLM_F_DUMP, NULL, sizeof(struct ifinfomsg));
	struct nlattr *filter = mnl_attr_nest_start(header, IFLA_LINKINFO);

	/* Spares us a host's containers. A kernel that has not loaded 8021q ignores it. */
	mnl_attr_put_strz(header, IFLA_INFO_KIND, "vlan");
	mnl_attr_nest_end(header, filter);
	return netlink_ask(netlink, header, take_vlan, links);
}

/* A queue's frames have no room for both the very largest packet and a tag. */
static void leave_room_for_tags(struct links *links)
{
	const uint16_t most = QUEUE_MTU_MAX - sizeof(struct vlan_tag);

	for (unsigned i = 0; i < links->count; i++) {
		links->items[i].ipv4_mtu = MIN(links->items[i].ipv4_mtu, most);
		links->items[i].ipv6_mtu = MIN(links->items[i].ipv6_mtu, most);
	}
}

int links_read(struct links *links, struct netlink *netlink, const struct station_device *device)
{
	const struct ifinfomsg info = { .ifi_index = (int)device->ifindex };
	union netlink_request request;
	int result;

	links->count = 0;
	links->device = *device;
	result = netlink_ask(netlink, netlink_begin(&request, RTM_GETLINK, 0, &info, sizeof(info)),
			     take_interface, links);
	if (result)
		return result == -ENODEV ? 0 : result;
	result = read_vlans(links, netlink);
	if (links->count > 1)
		leave_room_for_tags(links);
	links->device.mtu = links->items[0].ipv4_mtu;
	return result;
}

const struct link *links_find(const struct links *links, unsigned ifindex)
{
	for (unsigned i = 0; i < links->count; i++)
		if (links->items[i].ifindex == ifindex)
			return &links->items[i];
	return NULL;
}

static void place_address(const struct address_list *list, const struct ifaddrmsg *info,
			  struct station_address *address)
{
	const struct link *link = links_find(list->links, info->ifa_index);

	if (!link || info->ifa_flags & (IFA_F_TENTATIVE | IFA_F_DADFAILED))
		return;
	/* An interface and its VLANs have one link-local address, which only the tag tells apart.
	 */
	if (list->strips_tags && list->links->count > 1 && ip_is_link_local(&address->ip))
		return;
	address->on_device = true;
	address->vlan = link->vlan;
	address->ifindex = link->ifindex;
}

static int take_address(const struct nlmsghdr *message, void *context)
{
	const struct ifaddrmsg *info = mnl_nlmsg_get_payload(message);
	/* Where there are both, IFA_ADDRESS is the far end of a point-to-point link. */
	const struct nlattr *ip = netlink_find(message, sizeof(*info), IFA_LOCAL)
					  ?: netlink_find(message, sizeof(*info), IFA_ADDRESS);
	struct address_list *list = context;
	struct station_address *items;

	if (!family_is_ip(info->ifa_family))
		return 0;
	items = grow_array(list->items, list->count, sizeof(*items));
	if (!items)
		return -ENOMEM;
	list->items = items;
	items[list->count] = (struct station_address){ .ip = ip_of_attribute(ip),
						       .prefix_len = info->ifa_prefixlen };
	place_address(list, info, &items[list->count++]);
	return 0;
}

int links_make_station(const struct links *links, struct netlink *netlink,
		       struct listener_set listeners, bool strips_tags, struct station **station)
{
	struct address_list list = { .links = links, .strips_tags = strips_tags };
	int result =
		netlink_dump(netlink, RTM_GETADDR, sizeof(struct ifaddrmsg), take_address, &list);

	if (!result) {
		*station = station_new(&links->device, list.items, list.count, listeners);
		result = *station ? 0 : -ENOMEM;
	}
	free(list.items);
	return result;
}
