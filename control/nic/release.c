#include "control/nic/release.h"

#include <errno.h>
#include <glob.h>
#include <string.h>
#include <unistd.h>

#include "control/nic/custody.h"

static enum release_outcome release_locked(struct custody *custody, struct error *text)
{
	struct custody_report report = { 0 };
	struct record record;
	int result = record_read(&custody->device, &record, text);

	if (result == -ENOENT) {
		error_format(text, "%s has just been given back", custody->device.text);
		return RELEASE_DONE;
	}
	if (result == -ESTALE) {
		record_remove(&custody->device);
		error_format(text, "%s, so it has been removed, and the NIC left alone",
			     text->text);
		return RELEASE_STALE;
	}
	if (result)
		return RELEASE_FAILED;
	error_format(text, "gave %s back to %s, as %s", record.device.text, record.driver,
		     snapshot_name(&record.snapshot));
	snapshot_clear(&record.snapshot);
	if (custody_give_back(custody, &report)) {
		*text = report.error;
		return RELEASE_FAILED;
	}
	if (!report.is_incomplete)
		return RELEASE_DONE;
	error_format(text, "%s, but not all that it had: %s", text->text, report.error.text);
	return RELEASE_INCOMPLETE;
}

static enum release_outcome release(const struct pci_address *device, struct error *text)
{
	struct custody custody = { .device = *device, .lock_fd = record_open_lock(device, text) };
	enum release_outcome outcome;
	int result;

	if (custody.lock_fd < 0)
		return RELEASE_FAILED;
	result = custody_lock(&custody, text);
	if (result)
		outcome = result == -EBUSY ? RELEASE_IN_USE : RELEASE_FAILED;
	else
		outcome = release_locked(&custody, text);
	close(custody.lock_fd);
	return outcome;
}

void release_abandoned_nics(release_reporter *reporter, void *context)
{
	glob_t records;

	if (glob(RECORD_FOLDER "/*" RECORD_SUFFIX, 0, NULL, &records))
		return;
	for (size_t i = 0; i < records.gl_pathc; i++) {
		char *name = basename(records.gl_pathv[i]);
		struct pci_address device;
		struct error text;

		name[strlen(name) - strlen(RECORD_SUFFIX)] = '\0';
		if (pci_address_parse(name, &device))
			reporter(context, &device, release(&device, &text), text.text);
	}
	globfree(&records);
}
