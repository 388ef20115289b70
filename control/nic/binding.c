#include "control/nic/binding.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "control/nic/patience.h"
#include "control/nic/sysfs.h"

struct group_path {
	char text[sizeof("/dev/vfio/-2147483648")];
};

static struct group_path group_of(const struct nic_device *device)
{
	struct group_path path;

	snprintf(path.text, sizeof(path.text), "/dev/vfio/%d", device->iommu_group);
	return path;
}

/* Unlike new_id, an override applies to this one device, and not to all of its model. */
static int set_override(const char *at, const char *driver, struct error *error)
{
	int result = sysfs_write(*driver ? driver : "\n", PCI_DEVICES "/%s/driver_override", at);

	if (result)
		return error_set(error, result, "%s: cannot write its driver_override: %s", at,
				 strerror(-result));
	return 0;
}

static int rebind(const struct nic_device *device, const char *driver, struct error *error)
{
	const char *at = device->address.text;
	int result;

	if (strcmp(device->driver, driver) == 0)
		return 0;
	result = *device->driver ? sysfs_write(at, PCI_DRIVERS "/%s/unbind", device->driver) : 0;
	if (result)
		return error_set(error, result, "%s: %s does not let go of it: %s", at,
				 device->driver, strerror(-result));
	result = sysfs_write(at, PCI_DRIVERS "/%s/bind", driver);
	if (result == -ENOENT)
		return error_set(error, result,
				 "%s: the driver %s is not loaded; run 'modprobe %s'", at, driver,
				 driver);
	if (result)
		return error_set(error, result, "%s: %s does not take it: %s; see 'dmesg'", at,
				 driver, strerror(-result));
	return 0;
}

int binding_take(const struct record *record, uid_t user, struct error *error)
{
	struct nic_device device;
	int result = nic_device_inspect(&record->device, &device, error);

	if (!result)
		result = set_override(device.address.text, VFIO_DRIVER, error);
	if (!result)
		result = rebind(&device, VFIO_DRIVER, error);
	if (!result && user != 0 && chown(group_of(&device).text, user, (gid_t)-1))
		return error_set(error, -errno, "cannot give %s to user %u: %m",
				 group_of(&device).text, user);
	return result;
}

/* Unbinding would block for as long as a process has the device. A group opens only once, which
 * shows whether one does. Its node can outlast the device, so it goes back to root. */
static int await_last_user(const struct nic_device *device, struct error *error)
{
	struct group_path group = group_of(device);
	uint64_t deadline_ns = patience_begin();
	int fd;

	while ((fd = open(group.text, O_RDWR | O_CLOEXEC)) < 0) {
		if (errno != EBUSY)
			return 0;
		if (!patience_lasts(deadline_ns))
			return error_set(error, -EBUSY,
					 "%s: a process still uses it; 'fuser -v %s' shows which",
					 device->address.text, group.text);
	}
	if (fchown(fd, 0, (gid_t)-1))
		log_warning("cannot give %s back to root: %m", group.text);
	close(fd);
	return 0;
}

/* Some drivers make it after their probe has returned. */
static int await_interface(const struct record *record, char interface[IF_NAMESIZE],
			   struct error *error)
{
	uint64_t deadline_ns = patience_begin();
	struct nic_device device;

	do {
		int result = nic_device_inspect(&record->device, &device, error);

		if (result)
			return result;
		if (if_nametoindex(device.interface)) {
			memcpy(interface, device.interface, IF_NAMESIZE);
			return 0;
		}
	} while (patience_lasts(deadline_ns));
	return error_set(
		error, -ENODEV,
		"%s: %s has made no interface for it in this network namespace; see 'dmesg'",
		record->device.text, record->driver);
}

int binding_restore(const struct record *record, char interface[IF_NAMESIZE], struct error *error)
{
	struct nic_device device;
	int result = nic_device_inspect(&record->device, &device, error);

	if (result)
		return result;
	if (strcmp(device.driver, VFIO_DRIVER) == 0)
		result = await_last_user(&device, error);
	else if (*device.driver && strcmp(device.driver, record->driver) != 0)
		return error_set(error, -EEXIST,
				 "%s: someone has since given it to %s; unbind it from that first",
				 device.address.text, device.driver);
	if (!result)
		result = set_override(device.address.text, record->driver_override, error);
	if (!result)
		result = rebind(&device, record->driver, error);
	return result ? result : await_interface(record, interface, error);
}
