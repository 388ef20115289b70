#include "control/bypass_interface.h"

#include <errno.h>
#include <ifaddrs.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "packet/queue.h"

static int ask(const char *name, unsigned long question, struct ifreq *request)
{
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	int result;

	if (fd < 0)
		return -errno;
	snprintf(request->ifr_name, sizeof(request->ifr_name), "%s", name);
	result = ioctl(fd, question, request) < 0 ? -errno : 0;
	close(fd);
	return result;
}

/* A driver that does not answer leaves `command` as it was. */
static void ask_driver(const char *name, void *command)
{
	ask(name, SIOCETHTOOL, &(struct ifreq){ .ifr_data = command });
}

static int read_device(const char *name, struct station_device *device, struct error *error)
{
	struct ifreq index = { 0 }, mtu = { 0 }, hardware = { 0 };
	int result = ask(name, SIOCGIFINDEX, &index);

	if (!result)
		result = ask(name, SIOCGIFMTU, &mtu);
	if (!result)
		result = ask(name, SIOCGIFHWADDR, &hardware);
	if (result)
		return error_set(error, result,
				 "%s: %s; set bypass.interface to one that 'ip link' lists", name,
				 result == -ENODEV ? "no such interface" : strerror(-result));
	if (hardware.ifr_hwaddr.sa_family != ARPHRD_ETHER)
		return error_set(
			error, -ENOTSUP,
			"%s: not an Ethernet interface; set bypass.interface to a NIC or a "
			"veth",
			name);
	*device = (struct station_device){ .link = LINK_INTERFACE,
					   .mtu = (unsigned)mtu.ifr_mtu,
					   .ifindex = (unsigned)index.ifr_ifindex };
	memcpy(device->mac, hardware.ifr_hwaddr.sa_data, ETH_ALEN);
	return 0;
}

int interface_inspect(const char *name, struct interface *interface, struct error *error)
{
	struct ethtool_drvinfo driver = { .cmd = ETHTOOL_GDRVINFO };
	struct ethtool_channels channels = { .cmd = ETHTOOL_GCHANNELS };
	int result = read_device(name, &interface->device, error);

	if (result)
		return result;
	if (interface->device.mtu > QUEUE_MTU_MAX)
		return error_set(error, -ERANGE,
				 "%s: MTU %u is above the %u that AF_XDP frames hold; run 'ip link "
				 "set %s mtu 1500', or stay in uring mode",
				 name, interface->device.mtu, QUEUE_MTU_MAX, name);
	ask_driver(name, &driver);
	/* Its frames arrive on a member, and the kernel drops those for a socket on the bond. */
	if (strcmp(driver.driver, "bonding") == 0)
		return error_set(error, -ENOTSUP,
				 "%s: AF_XDP cannot receive from a bond; use an interface that is "
				 "not bonded, or stay in uring mode",
				 name);
	ask_driver(name, &channels);
	interface->name = name;
	interface->device.has_partial_checksums = strcmp(driver.driver, "veth") == 0;
	interface->queue_count = MAX(channels.combined_count + channels.rx_count, 1);
	return 0;
}

bool interface_strips_tags(const char *name)
{
	struct ethtool_value flags = { .cmd = ETHTOOL_GFLAGS };

	ask_driver(name, &flags);
	return flags.data & ETH_FLAG_RXVLAN;
}

static bool is_ip(const struct ifaddrs *entry)
{
	return entry->ifa_addr && entry->ifa_netmask &&
	       (entry->ifa_addr->sa_family == AF_INET || entry->ifa_addr->sa_family == AF_INET6);
}

static struct station_address read_address(const struct ifaddrs *entry,
					   const struct interface *interface)
{
	struct ip mask = endpoint_from_socket((const void *)entry->ifa_netmask).ip;
	size_t name_len = strcspn(entry->ifa_name, ":"); /* eth0:1 labels an address of eth0 */
	struct station_address address = {
		.ip = endpoint_from_socket((const void *)entry->ifa_addr).ip,
		.on_device = bytes_equal(bytes_of(entry->ifa_name, name_len),
					 bytes_of_text(interface->name)),
		.ifindex = interface->device.ifindex,
	};

	for (size_t i = ip_is_v4(&address.ip) ? IP_V4_OFFSET : 0; i < sizeof(mask.bytes); i++)
		address.prefix_len += (unsigned)__builtin_popcount(mask.bytes[i]);
	return address;
}

static struct station *station_from_list(const struct interface *interface, const struct hub *hub,
					 const struct ifaddrs *list)
{
	struct station_address *addresses;
	struct station *station;
	unsigned count = 0;

	for (const struct ifaddrs *entry = list; entry; entry = entry->ifa_next)
		count++;
	addresses = calloc(count + 1, sizeof(*addresses));
	if (!addresses)
		return NULL;
	count = 0;
	for (const struct ifaddrs *entry = list; entry; entry = entry->ifa_next)
		if (is_ip(entry))
			addresses[count++] = read_address(entry, interface);
	station = station_new(&interface->device, addresses, count, hub->listeners,
			      hub->listener_count);
	free(addresses);
	return station;
}

int interface_make_station(const struct interface *interface, const struct hub *hub,
			   struct station **station, struct error *error)
{
	struct ifaddrs *list;

	if (getifaddrs(&list))
		return error_set(error, -errno,
				 "%s: cannot list its addresses: %s; allow yodeld to use netlink",
				 interface->name, strerror(errno));
	*station = station_from_list(interface, hub, list);
	freeifaddrs(list);
	if (!*station)
		return error_set(error, -ENOMEM, "%s: out of memory", interface->name);
	if ((*station)->served_count)
		return 0;
	free(*station);
	*station = NULL;
	return error_set(error, -EADDRNOTAVAIL,
			 "%s: no udp:// listener is on an address of this interface; listen on one "
			 "that 'ip address show %s' lists, or give it one",
			 interface->name, interface->name);
}
