#include "control/nic/stack.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct search {
	struct stack *stack;
	unsigned ifindex;
};

const struct stack_link *stack_find(const struct stack *stack, unsigned ifindex)
{
	for (unsigned i = 0; i < stack->count; i++)
		if (stack->links[i].index == ifindex)
			return &stack->links[i];
	return NULL;
}

static const struct nlattr *link_attribute(const struct nlmsghdr *link, uint16_t type)
{
	return netlink_find(link, sizeof(struct ifinfomsg), type);
}

static const char *kind_of(const struct nlmsghdr *link)
{
	return netlink_text(
		netlink_find_nested(link_attribute(link, IFLA_LINKINFO), IFLA_INFO_KIND));
}

/* The link that this one sends through, or 0. A veth names its peer in the same attribute. */
static unsigned base_of(const struct nlmsghdr *link)
{
	const struct nlattr *details =
		netlink_find_nested(link_attribute(link, IFLA_LINKINFO), IFLA_INFO_DATA);

	if (link_attribute(link, IFLA_LINK_NETNSID) || strcmp(kind_of(link), "veth") == 0)
		return 0;
	if (strcmp(kind_of(link), "vxlan") == 0)
		return netlink_u32(netlink_find_nested(details, IFLA_VXLAN_LINK));
	return netlink_u32(link_attribute(link, IFLA_LINK));
}

static bool has_member_in(const struct stack *stack, unsigned master)
{
	for (unsigned i = 0; i < stack->count; i++)
		if (stack->links[i].master == master)
			return true;
	return false;
}

static int add_if_above(const struct nlmsghdr *message, void *context)
{
	const struct search *search = context;
	const struct ifinfomsg *info = mnl_nlmsg_get_payload(message);
	struct stack *stack = search->stack;
	struct stack_link link = { .index = (unsigned)info->ifi_index,
				   .master = netlink_u32(link_attribute(message, IFLA_MASTER)) };

	if (stack_find(stack, link.index) ||
	    !(link.index == search->ifindex || stack_find(stack, base_of(message)) ||
	      has_member_in(stack, link.index)))
		return 0;
	if (stack->count == STACK_LINKS_MAX)
		return -E2BIG;
	snprintf(link.name, sizeof(link.name), "%s",
		 netlink_text(link_attribute(message, IFLA_IFNAME)));
	snprintf(link.kind, sizeof(link.kind), "%s", kind_of(message));
	stack->links[stack->count++] = link;
	return 0;
}

/* A link can be listed before its base, so this goes round until it finds no more. */
static int find_links(struct netlink *netlink, struct search *search)
{
	unsigned count;
	int result;

	do {
		count = search->stack->count;
		result = netlink_dump(netlink, RTM_GETLINK, sizeof(struct ifinfomsg), add_if_above,
				      search);
	} while (!result && search->stack->count > count);
	return result;
}

const struct stack_link *stack_find_exit(const struct stack *stack, const struct nlmsghdr *route)
{
	const struct nlattr *hops = netlink_find(route, sizeof(struct rtmsg), RTA_MULTIPATH);

	if (!hops)
		return stack_find(stack,
				  netlink_u32(netlink_find(route, sizeof(struct rtmsg), RTA_OIF)));
	for_each_hop (hop, hops) {
		const struct stack_link *link = stack_find(stack, (unsigned)hop->rtnh_ifindex);

		if (link)
			return link;
	}
	return NULL;
}

/* Two routes of length 1 are a common way to override a default route, so they count as one. */
static int note_if_default(const struct nlmsghdr *message, void *context)
{
	const struct rtmsg *route = mnl_nlmsg_get_payload(message);
	struct stack *stack = context;
	const struct stack_link *link;

	if (route->rtm_dst_len > 1 || route->rtm_type != RTN_UNICAST)
		return 0;
	link = stack_find_exit(stack, message);
	if (link)
		memcpy(stack->default_route, link->name, sizeof(link->name));
	return 0;
}

int stack_read(struct netlink *netlink, unsigned ifindex, struct stack **stack, struct error *error)
{
	struct search search = { calloc(1, sizeof(struct stack)), ifindex };
	int result;

	if (!search.stack)
		return error_set(error, -ENOMEM, "out of memory");
	result = find_links(netlink, &search);
	if (!result)
		result = netlink_dump(netlink, RTM_GETROUTE, sizeof(struct rtmsg), note_if_default,
				      search.stack);
	if (!result && search.stack->count) {
		*stack = search.stack;
		return 0;
	}
	free(search.stack);
	if (!result)
		return error_set(error, -ENODEV, "the interface has gone");
	if (result == -E2BIG)
		return error_set(error, result,
				 "more than %d links stand on the interface, which is too many to "
				 "move; use another NIC",
				 STACK_LINKS_MAX - 1);
	return error_set(error, result, "cannot list the links and routes: %s", netlink->reason);
}
