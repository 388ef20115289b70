#include "control/nic/channels.h"

#include <errno.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

static int ask_driver(const char *interface, struct ethtool_channels *command)
{
	struct ifreq request = { .ifr_data = (void *)command };
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), result;

	if (fd < 0)
		return -errno;
	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", interface);
	result = ioctl(fd, SIOCETHTOOL, &request) ? -errno : 0;
	close(fd);
	return result;
}

struct channels channels_read(const char *interface)
{
	struct ethtool_channels told = { .cmd = ETHTOOL_GCHANNELS };

	ask_driver(interface, &told);
	return (struct channels){ (int)told.rx_count, (int)told.tx_count, (int)told.other_count,
				  (int)told.combined_count };
}

int channels_write(const char *interface, const struct channels *channels)
{
	struct channels present = channels_read(interface);
	struct ethtool_channels wanted = {
		.cmd = ETHTOOL_SCHANNELS,
		.rx_count = (unsigned)channels->rx,
		.tx_count = (unsigned)channels->tx,
		.other_count = (unsigned)channels->other,
		.combined_count = (unsigned)channels->combined,
	};

	if (memcmp(&present, channels, sizeof(present)) == 0)
		return 0;
	return ask_driver(interface, &wanted);
}
