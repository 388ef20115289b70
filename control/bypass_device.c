#include "control/bypass_device.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/vfio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "control/bypass_exception.h"
#include "control/bypass_options.h"
#include "control/doctor/gather.h"
#include "control/nic/device.h"
#include "dpdk/sizes.h"

#define VFIO_CONTAINER "/dev/vfio/vfio"

static int inspect(const struct bypass_options *options, struct nic_device *nic,
		   struct error *error)
{
	struct pci_address address = { "" };
	int result;

	pci_address_parse(options->dpdk_device, &address); /* bypass_check() has judged it */
	result = nic_device_inspect(&address, nic, error);
	if (!result && !nic_device_is_network(nic))
		return error_set(error, -EINVAL,
				 "%s is not a network device; 'yodelctl nic list' shows the NICs",
				 address.text);
	return result;
}

static int check_hugepages(const struct bypass_options *options, const struct nic_device *nic,
			   struct error *error)
{
	unsigned workers = options->worker_count;
	unsigned queues = options->dpdk_queues ? (unsigned)options->dpdk_queues : workers;
	uint64_t needed = dpdk_hugepage_bytes(queues, workers, (unsigned)options->dpdk_mtu);
	struct pci_facts host = { .device = *nic };

	gather_pci(&host);
	if (host.hugepage_free_bytes >= needed)
		return 0;
	return error_set(error, -ENOMEM,
			 "%s: DPDK needs %" PRIu64 " MiB of hugepages, and %" PRIu64
			 " MiB are free; run 'echo %" PRIu64 " >%s/hugepages-2048kB/nr_hugepages'",
			 nic->address.text, needed / MIB, host.hugepage_free_bytes / MIB,
			 host.small_hugepages + howmany(needed - host.hugepage_free_bytes, 2 * MIB),
			 host.hugepage_folder);
}

static int check_vfio(const struct nic_device *nic, struct error *error)
{
	int container = open(VFIO_CONTAINER, O_RDWR | O_CLOEXEC);
	bool can_map;

	if (container < 0)
		return error_set(error, -errno,
				 "%s: cannot open " VFIO_CONTAINER ": %s; run 'modprobe vfio-pci'",
				 nic->address.text, strerror(errno));
	can_map = ioctl(container, VFIO_CHECK_EXTENSION, VFIO_TYPE1_IOMMU) > 0 ||
		  ioctl(container, VFIO_CHECK_EXTENSION, VFIO_NOIOMMU_IOMMU) > 0;
	close(container);
	if (can_map)
		return 0;
	return error_set(error, -ENOTSUP,
			 "%s: VFIO has no driver for the IOMMU; run 'modprobe vfio_iommu_type1'",
			 nic->address.text);
}

/* DPDK looks for hugepages and for VFIO as it starts, and would never look again. */
static int check_before_start(const struct bypass_options *options, const struct nic_device *nic,
			      struct error *error)
{
	int result = check_hugepages(options, nic, error);

	return result ? result : check_vfio(nic, error);
}

int bypass_device_prepare(const struct bypass_options *options, struct error *error)
{
	bool is_pci = bypass_device_is_pci(options);
	struct nic_device nic;
	int result = is_pci ? inspect(options, &nic, error) : 0;

	if (!result && is_pci && !dpdk_has_started())
		result = check_before_start(options, &nic, error);
	return result ? result : dpdk_start(is_pci, options->dpdk_eal, error);
}

static int check_binding(const struct nic_device *nic, struct error *error)
{
	const char *address = nic->address.text;
	struct nic_device rival;

	if (strcmp(nic->driver, VFIO_DRIVER) != 0)
		return error_set(
			error, -EBUSY,
			"%s is bound to %s, not to vfio-pci; run 'dpdk-devbind.py -b "
			"vfio-pci %s', or set bypass.interface to its interface in place of "
			"dpdk.address",
			address, *nic->driver ? nic->driver : "no driver", address);
	if (nic_device_find_rival(nic, &rival))
		return error_set(error, -EBUSY,
				 "%s shares IOMMU group %d with %s, which %s drives; unbind that "
				 "one if it is spare, or move the NIC to another slot",
				 address, nic->iommu_group, rival.address.text, rival.driver);
	return 0;
}

static int open_port(const struct bypass_options *options, struct dpdk_device_setup setup,
		     struct dpdk_device **device, struct error *error)
{
	struct nic_device nic;
	int result;

	/* A TAP of that name would be joined, and not refused. */
	if (bypass_has_exception(options) && if_nametoindex(setup.interface))
		return error_set(error, -EEXIST,
				 "there is an interface called %s already; remove it, or set "
				 "dpdk.interface to a free name",
				 setup.interface);
	if (!setup.is_pci)
		return dpdk_device_open(&setup, device, error);
	result = inspect(options, &nic, error);
	if (!result)
		result = check_binding(&nic, error);
	setup.name = nic.address.text;
	return result ? result : dpdk_device_open(&setup, device, error);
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
	int result = open_port(options, setup, &opened, error);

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

void bypass_device_close(struct dpdk_device *device)
{
	if (device)
		dpdk_device_close(device);
}
