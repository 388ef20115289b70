/* Reads the kernel's rules, routes and neighbours for a bypass. */
#pragma once

#include "control/bypass/links.h"
#include "packet/routes.h"

/* Of each kind: rules, paths of routes, and neighbours. */
#define ROUTES_MAX 65536

/* Fills an empty `routes` and sorts it. A failure leaves it empty, since a part would misroute:
 * -E2BIG if there are too many rules or routes, or -EINTR if they changed meanwhile. Neighbours
 * past the limit are left out. */
int routes_read(struct routes *routes, struct netlink *netlink, const struct links *links);

/* Has the kernel check a stale neighbour, as it would have had it sent our frames itself. */
int routes_have_checked(struct netlink *netlink, const struct neighbour *neighbour);
