#include "control/bypass/interface.h"

#include <errno.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <stdio.h>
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
	if (result == -ENODEV)
		return error_set(
			error, result,
			"%s: no such interface; set bypass.interface to one that 'ip link' lists",
			name);
	if (result)
		return error_set(error, result, "%s: cannot inspect it: %s", name,
				 strerror(-result));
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
	interface->is_veth = strcmp(driver.driver, "veth") == 0;
	interface->device.has_partial_checksums = interface->is_veth;
	interface->queue_count = MAX(channels.combined_count + channels.rx_count, 1);
	return 0;
}

bool interface_strips_tags(const char *name)
{
	struct ethtool_value flags = { .cmd = ETHTOOL_GFLAGS };

	ask_driver(name, &flags);
	return flags.data & ETH_FLAG_RXVLAN;
}
