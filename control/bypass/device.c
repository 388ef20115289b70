#include "control/bypass/device.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/vfio.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/log.h"
#include "control/bypass/exception.h"
#include "control/bypass/options.h"
#include "control/nic/device.h"

#define VFIO_CONTAINER "/dev/vfio/vfio"

/* DPDK looks for VFIO as it starts, and would never look again. */
static int check_vfio(const char *device, struct error *error)
{
	int container = open(VFIO_CONTAINER, O_RDWR | O_CLOEXEC);
	bool can_map;

	if (container < 0)
		return error_set(error, -errno,
				 "%s: cannot open " VFIO_CONTAINER ": %s; run 'modprobe vfio-pci'",
				 device, strerror(errno));
	can_map = ioctl(container, VFIO_CHECK_EXTENSION, VFIO_TYPE1_IOMMU) > 0;
	close(container);
	if (can_map)
		return 0;
	return error_set(error, -ENOTSUP,
			 "%s: VFIO has no driver for the IOMMU; run 'modprobe vfio_iommu_type1'",
			 device);
}

int bypass_device_prepare(const struct bypass_options *options, struct error *error)
{
	bool is_pci = bypass_device_is_pci(options);
	int result = is_pci ? check_vfio(options->dpdk_device, error) : 0;

	return result ? result : dpdk_start(is_pci, options->dpdk_eal, error);
}

/* The root helper hands over the group of a NIC that it takes; any other is the operator's to give.
 */
static int check_group(const struct nic_device *nic, struct error *error)
{
	char path[sizeof("/dev/vfio/-2147483648")];

	snprintf(path, sizeof(path), "/dev/vfio/%d", nic->iommu_group);
	if (eaccess(path, R_OK | W_OK) == 0 || errno != EACCES)
		return 0;
	return error_set(error, -EACCES, "%s: cannot open %s: %m; as root, run 'chown %u %s'",
			 nic->address.text, path, geteuid(), path);
}

static int open_pci_port(struct dpdk_device_setup setup, struct dpdk_device **device,
			 struct error *error)
{
	struct pci_address address = { "" };
	struct nic_device nic;
	int result;

	pci_address_parse(setup.name, &address); /* bypass_check() has judged it */
	result = nic_device_inspect(&address, &nic, error);
	if (result)
		return result;
	if (strcmp(nic.driver, VFIO_DRIVER) != 0)
		return error_set(error, -EBUSY,
				 "%s is bound to %s, not to vfio-pci; run 'dpdk-devbind.py -b "
				 "vfio-pci %s', or set bypass.interface to its interface in place "
				 "of dpdk.address",
				 address.text, *nic.driver ? nic.driver : "no driver",
				 address.text);
	setup.name = address.text;
	result = check_group(&nic, error);
	return result ? result : dpdk_device_open(&setup, device, error);
}

static int open_port(const struct bypass_options *options, const struct dpdk_device_setup *setup,
		     struct dpdk_device **device, struct error *error)
{
	/* A TAP of that name would be joined, and not refused. */
	if (bypass_has_exception(options) && if_nametoindex(setup->interface))
		return error_set(error, -EEXIST,
				 "there is an interface called %s already; remove it, or set "
				 "dpdk.interface to a free name",
				 setup->interface);
	return setup->is_pci ? open_pci_port(*setup, device, error)
			     : dpdk_device_open(setup, device, error);
}

static int configure(const struct bypass_options *options, const struct dpdk_device *device,
		     struct error *error)
{
	struct station_address addresses[DPDK_ADDRESSES_MAX];
	const char *text = device->is_on_loan ? "" : options->dpdk_addresses;
	int count = bypass_parse_addresses(text, addresses, error);

	return count < 0 ? count : exception_configure(device, addresses, (unsigned)count, error);
}

int bypass_device_open(const struct bypass_options *options, unsigned worker_count,
		       const struct taken_nic *nic, struct dpdk_device **device,
		       struct error *error)
{
	const struct dpdk_device_setup setup = {
		.name = options->dpdk_device,
		.is_pci = bypass_device_is_pci(options),
		.worker_count = worker_count,
		.queue_count = (unsigned)options->dpdk_queues,
		.mtu = nic ? nic->mtu : (unsigned)options->dpdk_mtu,
		.mac = nic ? nic->mac : NULL,
		.exception = options->dpdk_exception,
		.interface = nic ? nic->interface : options->dpdk_interface,
	};
	struct dpdk_device *opened;
	int result = open_port(options, &setup, &opened, error);

	if (result)
		return result;
	opened->is_on_loan = nic;
	result = opened->ifindex ? configure(options, opened, error) : 0;
	if (result)
		dpdk_device_close(opened);
	else
		*device = opened;
	return result;
}

void bypass_device_follow_link(struct dpdk_device *device, const char *name)
{
	bool is_down = !dpdk_device_status(device).link_is_up;
	struct error error;

	if (is_down == device->link_was_down)
		return;
	device->link_was_down = is_down;
	if (device->ifindex && exception_set_carrier(device, !is_down, &error))
		log_warning("%s: %s", name, error.text);
	if (is_down)
		log_warning("%s: its link is down; check its cable and its peer", name);
	else
		log_info("%s: its link is up", name);
}

void bypass_device_close(struct dpdk_device *device)
{
	if (device)
		dpdk_device_close(device);
}
