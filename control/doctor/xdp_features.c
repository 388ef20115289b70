#include "control/doctor/xdp_features.h"

#include <linux/genetlink.h>

#include "control/nic/netlink.h"

/* Of linux/netdev.h, which Debian 12 lacks. */
#define FAMILY_NAME "netdev"
#define COMMAND_GET_DEVICE 1
#define ATTRIBUTE_IFINDEX 1
#define ATTRIBUTE_XDP_FEATURES 3
#define FEATURE_BASIC 1
#define FEATURE_REDIRECT 2
#define FEATURE_ZERO_COPY 8

static struct nlmsghdr *begin(union netlink_request *request, uint16_t family, uint8_t command)
{
	const struct genlmsghdr header = { .cmd = command, .version = 1 };

	return netlink_begin(request, family, 0, &header, sizeof(header));
}

static int note_family(const struct nlmsghdr *message, void *context)
{
	const struct nlattr *id = netlink_find(message, GENL_HDRLEN, CTRL_ATTR_FAMILY_ID);

	if (id)
		*(uint16_t *)context = mnl_attr_get_u16(id);
	return 0;
}

static enum xdp_support support_from(uint64_t features)
{
	if (!(features & FEATURE_BASIC))
		return XDP_GENERIC_ONLY;
	if (!(features & FEATURE_REDIRECT))
		return XDP_NO_REDIRECT;
	return features & FEATURE_ZERO_COPY ? XDP_NATIVE_ZERO_COPY : XDP_NATIVE;
}

static int note_features(const struct nlmsghdr *message, void *context)
{
	const struct nlattr *features = netlink_find(message, GENL_HDRLEN, ATTRIBUTE_XDP_FEATURES);

	if (features)
		*(enum xdp_support *)context = support_from(mnl_attr_get_u64(features));
	return 0;
}

enum xdp_support xdp_features_of(unsigned ifindex)
{
	struct netlink netlink = { .socket = mnl_socket_open2(NETLINK_GENERIC, SOCK_CLOEXEC) };
	enum xdp_support support = XDP_UNKNOWN;
	union netlink_request request;
	uint16_t family = 0;

	if (!netlink.socket)
		return support;
	mnl_attr_put_strz(begin(&request, GENL_ID_CTRL, CTRL_CMD_GETFAMILY), CTRL_ATTR_FAMILY_NAME,
			  FAMILY_NAME);
	if (netlink_ask(&netlink, &request.header, note_family, &family) == 0) {
		mnl_attr_put_u32(begin(&request, family, COMMAND_GET_DEVICE), ATTRIBUTE_IFINDEX,
				 ifindex);
		netlink_ask(&netlink, &request.header, note_features, &support);
	}
	netlink_close(&netlink);
	return support;
}
