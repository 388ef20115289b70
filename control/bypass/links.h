/* Reads from the kernel who a bypass is: its interface, the VLANs on it, and their addresses. */
#pragma once

#include "control/nic/netlink.h"
#include "packet/station.h"

#define VLAN_IDS 4096

struct link {
	unsigned ifindex;
	uint16_t vlan; /* 0 for the interface itself */
	uint16_t ipv4_mtu, ipv6_mtu;
};

/* The interface, then each 802.1Q VLAN on it that is up and has the same MAC. */
struct links {
	unsigned count; /* 0 if the interface has gone */
	struct link items[VLAN_IDS];
	struct station_device device;
};

/* `device` is the interface as it was, and its MTU the largest that the bypass can carry. Each of
 * these gives 0 or a negative errno. */
int links_read(struct links *links, struct netlink *netlink, const struct station_device *device);
/* `strips_tags` says that a tagged frame may reach the bypass with no trace of its tag. */
int links_make_station(const struct links *links, struct netlink *netlink,
		       struct listener_set listeners, bool strips_tags, struct station **station);

/* NULL for any other interface. */
const struct link *links_find(const struct links *links, unsigned ifindex);
