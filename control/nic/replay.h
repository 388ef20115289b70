/* Lays a snapshot on an interface, which need not be the one that it was taken from. */
#pragma once

#include "control/nic/snapshot.h"

/* Gives the interface the snapshot's name, MAC, MTU and all the rest, and makes its VLANs. What is
 * there already is no failure, so a replay that was cut short can be made again.
 *
 * It does all that it can. Each failure is logged, and the first is returned. */
int replay_snapshot(struct netlink *netlink, const struct snapshot *snapshot, unsigned ifindex,
		    struct error *error);
