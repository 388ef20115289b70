#include "control/nic/snapshot.h"

#include <errno.h>
#include <linux/if.h>
#include <stdlib.h>
#include <string.h>

#include "control/nic/sysctls.h"

/* A dump that a change overtakes must be made again. */
#define TRIES_MAX 8

struct collector {
	const struct stack *stack;
	struct snapshot *snapshot;
};

static size_t fixed_size_of(uint16_t type)
{
	switch (type) {
	case RTM_NEWLINK:
		return sizeof(struct ifinfomsg);
	case RTM_NEWADDR:
		return sizeof(struct ifaddrmsg);
	case RTM_NEWROUTE:
		return sizeof(struct rtmsg);
	case RTM_NEWNEIGH:
		return sizeof(struct ndmsg);
	default:
		return NETLINK_MESSAGE_MAX;
	}
}

/* Half of a request's room is left for what a replay adds. */
static bool is_well_formed(const struct nlmsghdr *message, size_t size, bool is_first)
{
	return size >= sizeof(*message) && size <= NETLINK_MESSAGE_MAX / 2 &&
	       size == message->nlmsg_len && size == MNL_ALIGN(size) &&
	       size >= NLMSG_SPACE(fixed_size_of(message->nlmsg_type)) &&
	       (!is_first || message->nlmsg_type == RTM_NEWLINK);
}

int snapshot_add(struct snapshot *snapshot, const void *message, size_t size)
{
	struct nlmsghdr *copy;

	if (!is_well_formed(message, size, snapshot->count == 0))
		return -EBADMSG;
	if (snapshot->count == SNAPSHOT_MESSAGES_MAX)
		return -E2BIG;
	if (!snapshot->messages)
		snapshot->messages = calloc(SNAPSHOT_MESSAGES_MAX, sizeof(struct nlmsghdr *));
	copy = snapshot->messages ? malloc(size) : NULL;
	if (!copy)
		return -ENOMEM;
	snapshot->messages[snapshot->count++] = memcpy(copy, message, size);
	return 0;
}

void snapshot_clear(struct snapshot *snapshot)
{
	for (unsigned i = 0; i < snapshot->count; i++)
		free(snapshot->messages[i]);
	free(snapshot->messages);
	json_decref(snapshot->sysctls);
	*snapshot = (struct snapshot){ 0 };
}

static int keep(const struct nlmsghdr *message, void *context)
{
	return snapshot_add(((struct collector *)context)->snapshot, message, message->nlmsg_len);
}

static bool is_ip(uint8_t family)
{
	return family == AF_INET || family == AF_INET6;
}

static int keep_address(const struct nlmsghdr *message, void *context)
{
	const struct ifaddrmsg *address = mnl_nlmsg_get_payload(message);
	const struct collector *collector = context;

	/* Added without detection, a duplicate would take the address from its owner. */
	if (!is_ip(address->ifa_family) || address->ifa_flags & IFA_F_DADFAILED)
		return 0;
	return stack_find(collector->stack, address->ifa_index) ? keep(message, context) : 0;
}

static bool is_address(const struct nlmsghdr *message, const struct nlattr *ip)
{
	const struct nlattr *own = netlink_find(message, sizeof(struct ifaddrmsg), IFA_LOCAL);

	if (!own)
		own = netlink_find(message, sizeof(struct ifaddrmsg), IFA_ADDRESS);
	return own && own->nla_len == ip->nla_len &&
	       memcmp(mnl_attr_get_payload(own), mnl_attr_get_payload(ip),
		      mnl_attr_get_payload_len(ip)) == 0;
}

/* The kernel drops such a route with the address, whichever link it leaves by. */
static bool prefers_our_address(const struct snapshot *snapshot, const struct nlmsghdr *route)
{
	const struct nlattr *source = netlink_find(route, sizeof(struct rtmsg), RTA_PREFSRC);

	for (unsigned i = 0; source && i < snapshot->count; i++) {
		const struct nlmsghdr *message = snapshot->messages[i];

		if (message->nlmsg_type == RTM_NEWROUTE)
			break;
		if (message->nlmsg_type == RTM_NEWADDR && is_address(message, source))
			return true;
	}
	return false;
}

static int keep_route(const struct nlmsghdr *message, void *context)
{
	const struct rtmsg *route = mnl_nlmsg_get_payload(message);
	const struct collector *collector = context;

	if (!is_ip(route->rtm_family) || route->rtm_flags & RTM_F_CLONED ||
	    (route->rtm_table == RT_TABLE_LOCAL && route->rtm_protocol == RTPROT_KERNEL))
		return 0;
	if (stack_find_exit(collector->stack, message) ||
	    prefers_our_address(collector->snapshot, message))
		return keep(message, context);
	return 0;
}

static int keep_neighbour(const struct nlmsghdr *message, void *context)
{
	const struct ndmsg *neighbour = mnl_nlmsg_get_payload(message);
	const struct collector *collector = context;
	bool is_fixed = neighbour->ndm_state & NUD_PERMANENT || neighbour->ndm_flags & NTF_PROXY;

	if (is_ip(neighbour->ndm_family) && is_fixed &&
	    stack_find(collector->stack, (unsigned)neighbour->ndm_ifindex))
		return keep(message, context);
	return 0;
}

static int collect_link(struct netlink *netlink, const struct stack_link *link,
			struct collector *collector)
{
	const struct ifinfomsg info = { .ifi_index = (int)link->index };
	union netlink_request request;

	if (json_object_set_new_nocheck(collector->snapshot->sysctls, link->name,
					sysctls_read(link->name)))
		return -ENOMEM;
	return netlink_ask(netlink, netlink_begin(&request, RTM_GETLINK, 0, &info, sizeof(info)),
			   keep, collector);
}

static int collect_neighbours(struct netlink *netlink, uint8_t flags, struct collector *collector)
{
	const struct ndmsg which = { .ndm_flags = flags };
	union netlink_request request;

	netlink_begin(&request, RTM_GETNEIGH, NLM_F_DUMP, &which, sizeof(which));
	return netlink_ask(netlink, &request.header, keep_neighbour, collector);
}

static int collect(struct netlink *netlink, struct collector *collector)
{
	int result = 0;

	collector->snapshot->sysctls = json_object();
	for (unsigned i = 0; !result && i < collector->stack->count; i++)
		result = collect_link(netlink, &collector->stack->links[i], collector);
	if (!result)
		result = netlink_dump(netlink, RTM_GETADDR, sizeof(struct ifaddrmsg), keep_address,
				      collector);
	if (!result)
		result = netlink_dump(netlink, RTM_GETROUTE, sizeof(struct rtmsg), keep_route,
				      collector);
	if (!result)
		result = collect_neighbours(netlink, 0, collector);
	return result ? result : collect_neighbours(netlink, NTF_PROXY, collector);
}

int snapshot_take(struct netlink *netlink, const struct stack *stack, struct snapshot *snapshot,
		  struct error *error)
{
	const char *name = stack->links[0].name;
	int result = -EINTR;

	for (unsigned tries = 0; result == -EINTR && tries < TRIES_MAX; tries++) {
		result = collect(netlink, &(struct collector){ stack, snapshot });
		if (!result)
			return 0;
		snapshot_clear(snapshot);
	}
	if (result == -E2BIG)
		return error_set(
			error, result,
			"%s has more than %d links, addresses, routes and fixed neighbours, "
			"which is too many to move; use another NIC",
			name, SNAPSHOT_MESSAGES_MAX);
	return error_set(error, result, "%s: cannot read its addresses and routes: %s", name,
			 strerror(-result));
}

static const struct nlattr *link_attribute(const struct snapshot *snapshot, uint16_t type)
{
	return netlink_find(snapshot->messages[0], sizeof(struct ifinfomsg), type);
}

const char *snapshot_name(const struct snapshot *snapshot)
{
	return netlink_text(link_attribute(snapshot, IFLA_IFNAME));
}

struct link_identity snapshot_identity(const struct snapshot *snapshot)
{
	const struct ifinfomsg *info = mnl_nlmsg_get_payload(snapshot->messages[0]);
	const struct nlattr *mac = link_attribute(snapshot, IFLA_ADDRESS);
	struct link_identity identity = { .mtu = netlink_u32(link_attribute(snapshot, IFLA_MTU)),
					  .has_carrier = info->ifi_flags & IFF_LOWER_UP };

	if (mac && mnl_attr_get_payload_len(mac) == ETH_ALEN)
		memcpy(identity.mac, mnl_attr_get_payload(mac), ETH_ALEN);
	return identity;
}
