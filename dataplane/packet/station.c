#include "packet/station.h"

#include <stdlib.h>

/* Every genuine source is a lookup that misses, and a sparse table ends it at the first slot. */
#define SLOTS_PER_ENTRY 8

bool station_can_serve(const struct listener *listener, const struct ip *ip)
{
	const struct ip *bound = &listener->endpoint.ip;

	if (listener->kind != LISTENER_UDP || ip_is_loopback(ip))
		return false;
	return ip_is_wildcard(bound) ? ip_is_v4(bound) == ip_is_v4(ip) : ip_equal(bound, ip);
}

static struct station_entry *add_entry(struct station *station, struct ip ip, uint16_t port,
				       uint16_t vlan)
{
	struct station_entry *entry = &station->entries[station_slot(station, &ip, port, vlan)];

	entry->endpoint = (struct endpoint){ ip, port };
	entry->vlan = vlan;
	entry->used = true;
	return entry;
}

static void add_broadcast(struct station *station, const struct station_address *address)
{
	uint32_t number;

	if (!ip_is_v4(&address->ip) || address->prefix_len > 30)
		return;
	memcpy(&number, address->ip.bytes + IP_V4_OFFSET, sizeof(number));
	number |= htonl(UINT32_MAX >> address->prefix_len);
	add_entry(station, ip_from_v4(&number), 0, 0);
}

static void add_listener(struct station *station, const struct listener *listener,
			 const struct station_address *address)
{
	struct station_entry *entry =
		add_entry(station, address->ip, listener->endpoint.port, address->vlan);

	entry->ifindex = address->ifindex;
	if (!entry->listener)
		station->served_count++;
	/* As in the kernel, a listener on the very address comes before a wildcard. */
	if (!entry->listener || !ip_is_wildcard(&listener->endpoint.ip))
		entry->listener = listener;
}

static size_t slot_count(const struct station_address *addresses, unsigned address_count,
			 unsigned listener_count)
{
	size_t entries = 0;
	size_t slots = 1;

	for (unsigned i = 0; i < address_count; i++)
		entries += 2 + (addresses[i].on_device ? listener_count : 0);
	while (slots < entries * SLOTS_PER_ENTRY)
		slots *= 2;
	return slots;
}

struct station *station_new(const struct station_device *device,
			    const struct station_address *addresses, unsigned address_count,
			    struct listener_set listeners)
{
	size_t slots = slot_count(addresses, address_count,
				  (unsigned)__builtin_popcountll(listeners.bits));
	struct station *station = calloc(1, sizeof(*station) + slots * sizeof(station->entries[0]));

	if (!station)
		return NULL;
	station->device = *device;
	station->mask = (uint32_t)(slots - 1);
	for (unsigned i = 0; i < address_count; i++) {
		const struct station_address *address = &addresses[i];

		add_entry(station, address->ip, 0, 0)->on_device |= address->on_device;
		add_broadcast(station, address);
		listeners_for_each (j, address->on_device ? listeners.bits : 0)
			if (station_can_serve(&listeners.slots[j], &address->ip))
				add_listener(station, &listeners.slots[j], address);
	}
	return station;
}
