#include "control/nic/device.h"

#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "control/nic/sysfs.h"

#define HEX_DIGITS "0123456789abcdefABCDEF"
#define CLASS_NETWORK 0x02

/* Reads up to `digits` hex digits and the character that must follow them. */
static bool take_field(const char **text, size_t digits, char end, unsigned *field)
{
	size_t len = strspn(*text, HEX_DIGITS);

	if (len == 0 || len > digits || (*text)[len] != end)
		return false;
	*field = (unsigned)strtoul(*text, NULL, 16);
	*text += len + 1;
	return true;
}

bool pci_address_parse(const char *text, struct pci_address *address)
{
	bool has_domain = strchr(text, ':') != strrchr(text, ':');
	unsigned domain = 0, bus, slot, function;

	if (has_domain && !take_field(&text, 8, ':', &domain))
		return false;
	if (!take_field(&text, 2, ':', &bus) || !take_field(&text, 2, '.', &slot) ||
	    !take_field(&text, 1, '\0', &function) || slot > 0x1f || function > 7)
		return false;
	snprintf(address->text, sizeof(address->text), "%04x:%02x:%02x.%x", domain, (uint8_t)bus,
		 slot, function);
	return true;
}

static int number_or(struct sysfs_text number, int otherwise)
{
	return *number.text ? (int)strtol(number.text, NULL, 0) : otherwise;
}

static int read_number(const char *address, const char *file, int otherwise)
{
	return number_or(sysfs_read(PCI_DEVICES "/%s/%s", address, file), otherwise);
}

static void find_interfaces(struct nic_device *device)
{
	char pattern[PATH_MAX];
	glob_t found;

	snprintf(pattern, sizeof(pattern), PCI_DEVICES "/%s/{,virtio*/}net/*",
		 device->address.text);
	if (glob(pattern, GLOB_BRACE, NULL, &found))
		return;
	device->interface_count = (unsigned)found.gl_pathc;
	snprintf(device->interface, sizeof(device->interface), "%s", basename(found.gl_pathv[0]));
	globfree(&found);
}

int nic_device_inspect(const struct pci_address *address, struct nic_device *device,
		       struct error *error)
{
	const char *at = address->text;

	if (!sysfs_exists(PCI_DEVICES "/%s", at))
		return error_set(error, -ENODEV,
				 "%s: no such PCI device; 'yodelctl nic list' shows the NICs", at);
	*device = (struct nic_device){
		.address = *address,
		.vendor_id = (unsigned)read_number(at, "vendor", 0),
		.device_id = (unsigned)read_number(at, "device", 0),
		.class_id = (unsigned)read_number(at, "class", 0),
		.iommu_group = number_or(sysfs_link_name(PCI_DEVICES "/%s/iommu_group", at), -1),
		.numa_node = read_number(at, "numa_node", -1),
		.virtual_functions = (unsigned)read_number(at, "sriov_numvfs", 0),
	};
	snprintf(device->driver, sizeof(device->driver), "%.63s",
		 sysfs_link_name(PCI_DEVICES "/%s/driver", device->address.text).text);
	find_interfaces(device);
	return 0;
}

int nic_device_of_interface(const char *interface, struct nic_device *device, struct error *error)
{
	char path[PATH_MAX], real[PATH_MAX];
	struct pci_address address;

	if (!if_nametoindex(interface))
		return error_set(error, -ENODEV, "%s: no such interface; 'ip link' lists them",
				 interface);
	snprintf(path, sizeof(path), "/sys/class/net/%s/device", interface);
	if (!realpath(path, real))
		*real = '\0';
	/* virtio-net sits on a virtio device, which sits on the PCI one. */
	if (strncmp(basename(real), "virtio", strlen("virtio")) == 0)
		*strrchr(real, '/') = '\0';
	if (!pci_address_parse(basename(real), &address))
		return error_set(error, -ENOTSUP, "%s is not the interface of a PCI device",
				 interface);
	return nic_device_inspect(&address, device, error);
}

bool nic_device_is_network(const struct nic_device *device)
{
	return device->class_id >> 16 == CLASS_NETWORK;
}

bool nic_device_shares_driver(const struct nic_device *device)
{
	return strcmp(device->driver, "mlx4_core") == 0 || strcmp(device->driver, "mlx5_core") == 0;
}

/* The kernel lets these share a group with VFIO, since they start no DMA of their own. */
static bool is_harmless(const char *driver)
{
	return !*driver || strcmp(driver, VFIO_DRIVER) == 0 || strcmp(driver, "pci-stub") == 0 ||
	       strcmp(driver, "pcieport") == 0;
}

bool nic_device_find_rival(const struct nic_device *device, struct nic_device *rival)
{
	char pattern[PATH_MAX];
	bool is_found = false;
	glob_t group;

	snprintf(pattern, sizeof(pattern), PCI_DEVICES "/%s/iommu_group/devices/*",
		 device->address.text);
	if (glob(pattern, 0, NULL, &group))
		return false;
	for (size_t i = 0; i < group.gl_pathc && !is_found; i++) {
		struct pci_address address;
		struct error gone;

		is_found = pci_address_parse(basename(group.gl_pathv[i]), &address) &&
			   strcmp(address.text, device->address.text) != 0 &&
			   nic_device_inspect(&address, rival, &gone) == 0 &&
			   !is_harmless(rival->driver);
	}
	globfree(&group);
	return is_found;
}
