/* Finds what would be lost with an interface, because a snapshot cannot carry it. Each failure
 * names the first such thing. Nothing here changes anything. */
#pragma once

#include "control/nic/stack.h"

/* Any link above it but a VLAN, here or in another network namespace, and next-hop objects. */
int obstacles_check_links(struct netlink *netlink, const struct stack *stack, struct error *error);
/* Queueing disciplines, and so tc filters, other than the kernel's defaults. */
int obstacles_check_shaping(struct netlink *netlink, const struct stack *stack,
			    struct error *error);
