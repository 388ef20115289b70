/* What is known of NIC drivers, for where the kernel cannot be asked. */
#pragma once

#include <stdbool.h>

enum xdp_support {
	XDP_UNKNOWN,
	XDP_GENERIC_ONLY,
	XDP_NO_REDIRECT, /* native, but it cannot hand a frame to a socket */
	XDP_NATIVE,
	XDP_NATIVE_ZERO_COPY,
};

struct firmware {
	const char *pattern; /* a glob, under the firmware folder */
	const char *package, *debian_12_package;
};

struct driver {
	const char *name; /* as ethtool gives it */
	enum xdp_support xdp; /* in Linux 6.1 */
	bool has_poll_mode; /* DPDK has a driver for the same devices */
	bool xdp_takes_half_the_queues;
	const char *pci_name; /* where the PCI function's driver has another name */
	struct firmware firmware; /* if both the kernel and DPDK load it from a file */
};

/* By either name. An unknown one gives a driver with no name, of which nothing is known. */
const struct driver *driver_find(const char *name);
