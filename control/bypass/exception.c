#include "control/bypass/exception.h"

#include <net/if.h>

#include "control/nic/netlink.h"

static int set_link(struct netlink *netlink, const struct dpdk_device *device, bool is_up)
{
	const struct ifinfomsg link = { .ifi_index = (int)device->ifindex,
					.ifi_flags = is_up ? IFF_UP : 0,
					.ifi_change = IFF_UP };
	union netlink_request buffer;
	struct nlmsghdr *request = netlink_begin(&buffer, RTM_SETLINK, 0, &link, sizeof(link));

	mnl_attr_put(request, IFLA_ADDRESS, ETH_ALEN, device->mac);
	mnl_attr_put_u32(request, IFLA_MTU, device->mtu);
	return netlink_ask(netlink, request, NULL, NULL);
}

/* With no search for a duplicate, since an IPv6 address cannot be used until that is over. */
static int add_address(struct netlink *netlink, unsigned ifindex,
		       const struct station_address *address)
{
	bool is_v4 = ip_is_v4(&address->ip);
	size_t offset = is_v4 ? IP_V4_OFFSET : 0;
	const struct ifaddrmsg fixed = { .ifa_family = is_v4 ? AF_INET : AF_INET6,
					 .ifa_prefixlen = (uint8_t)address->prefix_len,
					 .ifa_flags = is_v4 ? 0 : IFA_F_NODAD,
					 .ifa_index = ifindex };
	union netlink_request buffer;
	struct nlmsghdr *request = netlink_begin(&buffer, RTM_NEWADDR, NLM_F_CREATE | NLM_F_REPLACE,
						 &fixed, sizeof(fixed));

	mnl_attr_put(request, IFA_LOCAL, sizeof(address->ip.bytes) - offset,
		     address->ip.bytes + offset);
	return netlink_ask(netlink, request, NULL, NULL);
}

int exception_configure(const struct dpdk_device *device, const struct station_address *addresses,
			unsigned address_count, struct error *error)
{
	struct netlink netlink;
	int result = netlink_open(&netlink, error);

	if (result)
		return result;
	result = set_link(&netlink, device, address_count > 0);
	if (result)
		error_format(error,
			     "cannot give the exception interface its MAC and an MTU of %u: %s; "
			     "give yodeld CAP_NET_ADMIN",
			     device->mtu, netlink.reason);
	for (unsigned i = 0; !result && i < address_count; i++) {
		result = add_address(&netlink, device->ifindex, &addresses[i]);
		if (result)
			error_format(
				error,
				"cannot give the exception interface %s: %s; check dpdk.address",
				ip_text(&addresses[i].ip).text, netlink.reason);
	}
	netlink_close(&netlink);
	return result;
}

int exception_set_carrier(const struct dpdk_device *device, bool has_link, struct error *error)
{
	const struct ifinfomsg link = { .ifi_index = (int)device->ifindex };
	union netlink_request buffer;
	struct nlmsghdr *request = netlink_begin(&buffer, RTM_SETLINK, 0, &link, sizeof(link));
	struct netlink netlink;
	int result = netlink_open(&netlink, error);

	if (result)
		return result;
	mnl_attr_put_u8(request, IFLA_CARRIER, has_link);
	result = netlink_ask(&netlink, request, NULL, NULL);
	if (result)
		error_format(error, "cannot set the exception interface's carrier: %s",
			     netlink.reason);
	netlink_close(&netlink);
	return result;
}
