#include "control/nic/custody.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>

#include "control/nic/binding.h"
#include "control/nic/obstacles.h"
#include "control/nic/patience.h"
#include "control/nic/replay.h"
#include "control/nic/sysfs.h"
#include "control/nic/vetting.h"

/* An interface, and the socket that it was read through. */
struct survey {
	struct netlink netlink;
	struct stack *stack;
};

static int survey_open(struct survey *survey, const char *interface, struct error *error)
{
	int result = netlink_open(&survey->netlink, error);

	if (result)
		return result;
	result = stack_read(&survey->netlink, if_nametoindex(interface), &survey->stack, error);
	if (result)
		netlink_close(&survey->netlink);
	return result;
}

static void survey_close(struct survey *survey)
{
	free(survey->stack);
	netlink_close(&survey->netlink);
}

/* The end of the address, which is what tells a host's devices apart. */
struct interface_name custody_stand_in(const struct pci_address *device)
{
	struct interface_name name = { "yodel" };
	size_t len = strlen(name.text);

	for (const char *at = strchr(device->text, ':') - 4; *at; at++)
		if (*at != ':' && *at != '.')
			name.text[len++] = *at;
	return name;
}

static pid_t live_owner(const struct pci_address *device)
{
	struct record record;
	struct error unused;

	if (record_read(device, &record, &unused))
		return 0;
	snapshot_clear(&record.snapshot);
	/* A process that has ended has no program, even before it is reaped. */
	return *sysfs_link_name("/proc/%d/exe", record.daemon).text ? record.daemon : 0;
}

int custody_lock(struct custody *custody, struct error *error)
{
	uint64_t deadline_ns = patience_begin();

	while (flock(custody->lock_fd, LOCK_EX | LOCK_NB)) {
		pid_t owner = live_owner(&custody->device);

		if (owner)
			return error_set(error, -EBUSY,
					 "%s is in use by the yodeld with pid %d; 'yodelctl mode "
					 "uring' has that give it back",
					 custody->device.text, owner);
		if (!patience_lasts(deadline_ns))
			return error_set(error, -ETIMEDOUT,
					 "%s: another process is still moving it; try again",
					 custody->device.text);
	}
	custody->is_held = true;
	return 0;
}

void custody_unlock(struct custody *custody)
{
	flock(custody->lock_fd, LOCK_UN);
	custody->is_held = false;
}

/* With `record`, it also fills that in. */
static int examine(const struct custody *custody, bool is_forced, struct record *record,
		   struct custody_report *report)
{
	struct error *error = &report->error;
	struct nic_device device;
	struct survey survey;
	int result = vet_names(&custody->device, custody->interface, &device, error);

	if (!result)
		result = vet_device(&device, error);
	if (!result)
		result = survey_open(&survey, custody->interface, error);
	if (result)
		return result;
	report->has_default_route = *survey.stack->default_route;
	result = vet_stack(&survey.netlink, survey.stack, is_forced, error);
	if (!result && record) {
		memcpy(record->driver, device.driver, sizeof(record->driver));
		result = snapshot_take(&survey.netlink, survey.stack, &record->snapshot, error);
	}
	survey_close(&survey);
	return result;
}

int custody_vet(const struct custody *custody, bool is_forced, struct custody_report *report)
{
	return examine(custody, is_forced, NULL, report);
}

static int make_record(const struct custody *custody, bool is_forced, struct record *record,
		       struct custody_report *report)
{
	struct sysfs_text override =
		sysfs_read(PCI_DEVICES "/%s/driver_override", custody->device.text);
	int result;

	*record = (struct record){ .device = custody->device,
				   .daemon = custody->daemon,
				   .channels = channels_read(custody->interface) };
	if (strcmp(override.text, "(null)") != 0)
		snprintf(record->driver_override, sizeof(record->driver_override), "%.63s",
			 override.text);
	result = examine(custody, is_forced, record, report);
	return result ? result : record_write(record, &report->error);
}

/* After a failure to give the NIC back there is a record, which knows more than the kernel. */
int custody_take(struct custody *custody, bool is_forced, uid_t user, struct custody_report *report)
{
	struct record record;
	int result = custody_lock(custody, &report->error);

	if (result)
		return result;
	result = record_read(&custody->device, &record, &report->error);
	if (result == -ENOENT || result == -ESTALE) {
		result = make_record(custody, is_forced, &record, report);
	} else if (!result) {
		record.daemon = custody->daemon;
		result = record_write(&record, &report->error);
	}
	if (!result) {
		report->identity = snapshot_identity(&record.snapshot);
		result = binding_take(&record, user, &report->error);
	}
	snapshot_clear(&record.snapshot);
	return result;
}

static int replay_on(const char *interface, const struct record *record, struct error *error)
{
	struct netlink netlink;
	int result = netlink_open(&netlink, error);

	if (result)
		return result;
	result = replay_snapshot(&netlink, &record->snapshot, if_nametoindex(interface), error);
	netlink_close(&netlink);
	return result;
}

static bool is_tap(const char *interface)
{
	return sysfs_exists("/sys/class/net/%s/tun_flags", interface);
}

int custody_furnish(const struct custody *custody, struct custody_report *report)
{
	struct interface_name stand_in = custody_stand_in(&custody->device);
	struct record record;
	int result;

	if (!custody->is_held || !is_tap(stand_in.text))
		return error_set(&report->error, -ENODEV, "%s has no exception interface named %s",
				 custody->device.text, stand_in.text);
	result = record_read(&custody->device, &record, &report->error);
	if (!result)
		result = replay_on(stand_in.text, &record, &report->error);
	snapshot_clear(&record.snapshot);
	return result;
}

static int record_again(const struct custody *custody, struct survey *survey, struct error *error)
{
	struct record record;
	int result = record_read(&custody->device, &record, error);

	snapshot_clear(&record.snapshot);
	if (!result)
		result = snapshot_take(&survey->netlink, survey->stack, &record.snapshot, error);
	if (!result)
		result = record_write(&record, error);
	snapshot_clear(&record.snapshot);
	return result;
}

/* An interface that is down has lost its routes, so the record is left as it was. */
int custody_update(const struct custody *custody, struct custody_report *report)
{
	struct sysfs_text flags = sysfs_read("/sys/class/net/%s/flags", custody->interface);
	struct survey survey;
	int result;

	if (!custody->is_held || !is_tap(custody->interface) ||
	    !(strtoul(flags.text, NULL, 16) & IFF_UP))
		return 0;
	result = survey_open(&survey, custody->interface, &report->error);
	if (result)
		return result;
	result = obstacles_check_links(&survey.netlink, survey.stack, &report->error);
	if (!result)
		result = record_again(custody, &survey, &report->error);
	survey_close(&survey);
	return result;
}

/* Once the kernel has the NIC, something missing is no reason to take it away again. */
static int restore(const struct record *record, struct custody_report *report)
{
	char interface[IF_NAMESIZE];
	int result = binding_restore(record, interface, &report->error);

	if (result)
		return result;
	result = channels_write(interface, &record->channels);
	if (result)
		error_format(&report->error, "%s: cannot set its queues: %s; see 'ethtool -l'",
			     snapshot_name(&record->snapshot), strerror(-result));
	report->is_incomplete = replay_on(interface, record, &report->error) || result;
	return 0;
}

int custody_give_back(struct custody *custody, struct custody_report *report)
{
	struct record record;
	int result;

	if (!custody->is_held)
		return 0;
	result = record_read(&custody->device, &record, &report->error);
	if (result == -ENOENT || result == -ESTALE)
		result = 0;
	else if (!result)
		result = restore(&record, report);
	snapshot_clear(&record.snapshot);
	if (result)
		return result;
	record_remove(&custody->device);
	custody_unlock(custody);
	return 0;
}
