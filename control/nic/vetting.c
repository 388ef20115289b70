#include "control/nic/vetting.h"

#include <errno.h>
#include <string.h>

#include "control/nic/obstacles.h"
#include "control/nic/sysfs.h"

int vet_names(const struct pci_address *address, const char *interface, struct nic_device *device,
	      struct error *error)
{
	struct nic_device named;
	int result = nic_device_inspect(address, device, error);

	if (result)
		return error_set(error, result, "dpdk.device: %s", error->text);
	result = nic_device_of_interface(interface, &named, error);
	if (result)
		return error_set(error, result,
				 "bypass.interface and dpdk.device must name one NIC, but %s",
				 error->text);
	if (strcmp(named.address.text, address->text) != 0)
		return error_set(
			error, -EINVAL,
			"bypass.interface and dpdk.device must name one NIC, but %s is %s, "
			"not %s; 'yodelctl nic list' shows the pairs",
			interface, named.address.text, address->text);
	return 0;
}

static int vet_group(const struct nic_device *device, struct error *error)
{
	struct nic_device rival;

	if (device->iommu_group < 0)
		return error_set(error, -ENOTSUP,
				 "%s is in no IOMMU group; turn on VT-d or AMD-Vi in the firmware, "
				 "and boot with intel_iommu=on",
				 device->address.text);
	if (nic_device_find_rival(device, &rival))
		return error_set(
			error, -EBUSY,
			"%s shares IOMMU group %d with %s, which %s drives, and Yodel never "
			"unbinds another device; move the NIC to another slot",
			device->address.text, device->iommu_group, rival.address.text,
			rival.driver);
	return 0;
}

int vet_device(const struct nic_device *device, struct error *error)
{
	const char *at = device->address.text;

	if (nic_device_shares_driver(device))
		return error_set(error, -ENOTSUP, "%s must stay bound to %s", at, device->driver);
	if (device->interface_count > 1)
		return error_set(error, -EBUSY,
				 "%s has %u interfaces, and the others would be lost; leave "
				 "dpdk.device empty to run DPDK over AF_XDP",
				 at, device->interface_count);
	if (device->virtual_functions)
		return error_set(error, -EBUSY,
				 "%s has %u virtual functions, which would be lost; name one of "
				 "them instead, or set its sriov_numvfs to 0",
				 at, device->virtual_functions);
	/* Only the first namespace has this file, and a driver makes its interfaces there. */
	if (!sysfs_exists("/proc/sys/net/core/netdev_max_backlog"))
		return error_set(error, -ENOTSUP,
				 "%s could not come back to this network namespace; run yodeld in "
				 "the host's",
				 at);
	if (!sysfs_exists(PCI_DRIVERS "/" VFIO_DRIVER))
		return error_set(error, -ENOENT, "vfio-pci is not loaded; run 'modprobe vfio-pci'");
	return vet_group(device, error);
}

int vet_stack(struct netlink *netlink, const struct stack *stack, bool is_forced,
	      struct error *error)
{
	const char *name = stack->links[0].name;
	bool is_direct = strcmp(stack->default_route, name) == 0;
	const char *through = is_direct ? "" : " through ";
	const char *link = is_direct ? "" : stack->default_route;
	int result = obstacles_check_links(netlink, stack, error);

	if (!result)
		result = obstacles_check_shaping(netlink, stack, error);
	if (!*stack->default_route)
		return result;
	if (result)
		return error_set(
			error, result,
			"%s carries a default route%s%s, and even --force cannot take it: %s", name,
			through, link, error->text);
	if (!is_forced)
		return error_set(error, -EPERM,
				 "%s carries a default route%s%s, so a fault could cut this host "
				 "off; run 'yodelctl mode dpdk --force' and then 'yodelctl mode "
				 "confirm', or set dpdk.force to start in dpdk mode",
				 name, through, link);
	return 0;
}
