#include "control/nic/obstacles.h"

#include <errno.h>
#include <linux/net_namespace.h>
#include <linux/nexthop.h>
#include <string.h>

#define FOUND (-ENOTSUP)
#define REMEDY "or leave dpdk.device empty to run DPDK over AF_XDP"

struct hunt {
	const struct stack *stack;
	struct error *error;
	bool is_described;
	struct netlink *second; /* for asking about a namespace while they are being listed */
};

#define found(hunt, ...) ((hunt)->is_described = true, error_set((hunt)->error, FOUND, __VA_ARGS__))

static int run(struct netlink *netlink, uint16_t type, size_t fixed_size, netlink_visitor *visit,
	       struct hunt *hunt)
{
	int result = netlink_dump(netlink, type, fixed_size, visit, hunt);

	if (result && !hunt->is_described)
		error_format(hunt->error, "%s: cannot see what stands on it: %s",
			     hunt->stack->links[0].name, netlink->reason);
	return result;
}

static int check_local_links(const struct stack *stack, struct error *error)
{
	for (const struct stack_link *link = stack->links; link < stack->links + stack->count;
	     link++) {
		const struct stack_link *master = stack_find(stack, link->master);

		if (master)
			return error_set(
				error, FOUND,
				"%s belongs to the %s %s, which cannot follow it to another "
				"driver; run 'ip link set %s nomaster', or use another NIC",
				link->name, master->kind, master->name, link->name);
		if (link > stack->links && strcmp(link->kind, "vlan") != 0)
			return error_set(
				error, FOUND,
				"the %s %s stands on %s, and would be lost; delete it, " REMEDY,
				link->kind, link->name, stack->links[0].name);
	}
	return 0;
}

static int refuse_next_hop(const struct nlmsghdr *message, void *context)
{
	struct hunt *hunt = context;
	const struct stack_link *link = stack_find(
		hunt->stack, netlink_u32(netlink_find(message, sizeof(struct nhmsg), NHA_OIF)));

	if (!link)
		return 0;
	return found(hunt,
		     "next-hop object %u is on %s, and would be lost; give its routes a gateway of "
		     "their own and run 'ip nexthop flush dev %s', " REMEDY,
		     netlink_u32(netlink_find(message, sizeof(struct nhmsg), NHA_ID)), link->name,
		     link->name);
}

/* Such as a container's macvlan. The kernel gives its base by index, and says only that the base
 * is in another namespace, so this errs on the side of refusing. */
static int refuse_foreign_link(const struct nlmsghdr *message, void *context)
{
	const size_t fixed = sizeof(struct ifinfomsg);
	const char *kind = netlink_text(
		netlink_find_nested(netlink_find(message, fixed, IFLA_LINKINFO), IFLA_INFO_KIND));
	struct hunt *hunt = context;
	const struct stack_link *base =
		stack_find(hunt->stack, netlink_u32(netlink_find(message, fixed, IFLA_LINK)));

	if (!base || !netlink_find(message, fixed, IFLA_LINK_NETNSID) ||
	    !(strstr(kind, "vlan") || strstr(kind, "vtap")))
		return 0;
	return found(hunt,
		     "the %s %s, in another network namespace, stands on %s, and would be lost; "
		     "delete it, " REMEDY,
		     kind, netlink_text(netlink_find(message, fixed, IFLA_IFNAME)), base->name);
}

/* A namespace that has just gone, or that we may not look into, is passed over. */
static int search_namespace(const struct nlmsghdr *message, void *context)
{
	struct hunt *hunt = context;
	union netlink_request request;

	netlink_begin(&request, RTM_GETLINK, NLM_F_DUMP, NULL, sizeof(struct ifinfomsg));
	mnl_attr_put_u32(&request.header, IFLA_TARGET_NETNSID,
			 netlink_u32(netlink_find(message, sizeof(struct rtgenmsg), NETNSA_NSID)));
	netlink_ask(hunt->second, &request.header, refuse_foreign_link, hunt);
	return hunt->is_described ? FOUND : 0;
}

int obstacles_check_links(struct netlink *netlink, const struct stack *stack, struct error *error)
{
	struct netlink second;
	struct hunt hunt = { .stack = stack, .error = error, .second = &second };
	int result = check_local_links(stack, error);

	if (!result)
		result = run(netlink, RTM_GETNEXTHOP, sizeof(struct nhmsg), refuse_next_hop, &hunt);
	if (!result)
		result = netlink_open(&second, error);
	if (result)
		return result;
	result = run(netlink, RTM_GETNSID, sizeof(struct rtgenmsg), search_namespace, &hunt);
	netlink_close(&second);
	return result;
}

/* The kernel's own have no handle. */
static int refuse_qdisc(const struct nlmsghdr *message, void *context)
{
	const struct tcmsg *qdisc = mnl_nlmsg_get_payload(message);
	struct hunt *hunt = context;
	const struct stack_link *link = stack_find(hunt->stack, (unsigned)qdisc->tcm_ifindex);

	if (!link || !qdisc->tcm_handle)
		return 0;
	return found(hunt,
		     "%s has the queueing discipline %s, which would be lost; remove it with 'tc "
		     "qdisc del', " REMEDY,
		     link->name, netlink_text(netlink_find(message, sizeof(*qdisc), TCA_KIND)));
}

int obstacles_check_shaping(struct netlink *netlink, const struct stack *stack, struct error *error)
{
	struct hunt hunt = { .stack = stack, .error = error };

	return run(netlink, RTM_GETQDISC, sizeof(struct tcmsg), refuse_qdisc, &hunt);
}
