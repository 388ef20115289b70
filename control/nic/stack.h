/* What stands on an interface: its VLANs, whatever it or they belong to, and so on upwards.
 * All of it goes when the interface does. Nothing here changes anything, or needs privilege. */
#pragma once

#include <net/if.h>

#include "control/nic/netlink.h"

/* Enough for every VLAN id. */
#define STACK_LINKS_MAX 4096

struct stack_link {
	unsigned index;
	char name[IF_NAMESIZE];
	char kind[16]; /* as `ip -d link` names it; empty for a physical NIC */
	unsigned master;
};

struct stack {
	unsigned count;
	struct stack_link links[STACK_LINKS_MAX]; /* the interface first, and each after its base */
	/* The name of a link that a default route leaves by, in any table. Empty if none does. */
	char default_route[IF_NAMESIZE];
};

/* The caller frees the stack. */
int stack_read(struct netlink *netlink, unsigned ifindex, struct stack **stack,
	       struct error *error);

/* NULL if the link is not part of the stack. */
const struct stack_link *stack_find(const struct stack *stack, unsigned ifindex);
/* A link of the stack that one of a route's hops leaves by, or NULL. */
const struct stack_link *stack_find_exit(const struct stack *stack, const struct nlmsghdr *route);

/* Visits each `struct rtnexthop` of an RTA_MULTIPATH attribute. */
#define for_each_hop(hop, attribute) \
	for (struct rtnexthop * (hop) = mnl_attr_get_payload(attribute); \
	     (const char *)((hop) + 1) <= (const char *)(attribute) + (attribute)->nla_len && \
	     (hop)->rtnh_len >= sizeof(*(hop)); \
	     (hop) = RTNH_NEXT(hop))
