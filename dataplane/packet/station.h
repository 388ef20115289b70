/* A station: who we are on one device. It knows which listener has an address and port, and which
 * addresses no genuine peer can have.
 *
 * Threading: it never changes once made, so all workers share one.
 */
#pragma once

#include <net/ethernet.h>

#include "core/datagram.h"

struct station_device {
	enum hop_link link;
	uint8_t mac[ETH_ALEN];
	unsigned mtu;
	unsigned ifindex; /* 0 on LINK_DEVICE */
	/* A sender on this host may leave its UDP checksum for hardware that veth does not have. */
	bool has_partial_checksums;
};

struct station_address {
	struct ip ip;
	unsigned prefix_len; /* within its own family */
	bool on_device; /* otherwise the host has it on another interface */
	uint16_t vlan; /* 0 unless it is on a VLAN of the device */
	unsigned ifindex; /* of the device or that VLAN */
};

/* Port 0 stands for the address itself: one of the host's, or a subnet's broadcast address. */
struct station_entry {
	struct endpoint endpoint;
	uint16_t vlan; /* part of the key; 0 for port 0 */
	bool used;
	bool on_device;
	unsigned ifindex;
	const struct listener *listener; /* NULL for port 0 */
};

struct station {
	struct station_device device;
	unsigned served_count; /* entries that have a listener */
	uint32_t mask;
	struct station_entry entries[]; /* mask + 1 of them, open-addressed and mostly unused */
};

/* Copies all but the listeners themselves. NULL when out of memory; release it with free(). */
struct station *station_new(const struct station_device *device,
			    const struct station_address *addresses, unsigned address_count,
			    struct listener_set listeners);

/* Whether a bypass may give `listener` the datagrams that are sent to `ip`. */
bool station_can_serve(const struct listener *listener, const struct ip *ip);

/* Where the endpoint is, or would go. Only the operator adds keys, so a plain hash will do. */
static inline uint32_t station_slot(const struct station *station, const struct ip *ip,
				    uint16_t port, uint16_t vlan)
{
	uint32_t slot;

	memcpy(&slot, ip->bytes + IP_V4_OFFSET, sizeof(slot));
	slot = (uint32_t)(((uint64_t)slot + port + vlan) * UINT64_C(0x9e3779b97f4a7c15) >> 40);
	for (;; slot++) {
		const struct station_entry *entry = &station->entries[slot & station->mask];

		if (!entry->used || (entry->endpoint.port == port && entry->vlan == vlan &&
				     ip_equal(&entry->endpoint.ip, ip)))
			return slot & station->mask;
	}
}

/* Never NULL: an endpoint that is unknown gives an entry of zeros. */
static inline const struct station_entry *station_find_tagged(const struct station *station,
							      const struct ip *ip, uint16_t port,
							      uint16_t vlan)
{
	return &station->entries[station_slot(station, ip, port, vlan)];
}

static inline const struct station_entry *station_find(const struct station *station,
						       const struct ip *ip, uint16_t port)
{
	return station_find_tagged(station, ip, port, 0);
}
