#include "control/bypass/nic.h"

#include <errno.h>

#include "base/log.h"
#include "control/doctor/obstacle.h"
#include "control/nic/patience.h"
#include "control/nic/release.h"
#include "control/nic/sysfs.h"
#include "control/nic/vetting.h"

static void log_release(UNUSED void *context, UNUSED const struct pci_address *device,
			enum release_outcome outcome, const char *text)
{
	if (outcome != RELEASE_IN_USE)
		log_warning("an earlier yodeld left a NIC with DPDK: %s", text);
}

static bool shares_driver(const struct pci_address *address, const char *interface,
			  struct nic_device *device)
{
	struct error unused;
	int result = *interface ? vet_names(address, interface, device, &unused)
				: nic_device_inspect(address, device, &unused);

	return !result && nic_device_shares_driver(device) && device->interface_count;
}

void bypass_nic_start(struct bypass_nic *nic, const struct bypass_options *options)
{
	struct pci_address address;
	struct nic_device device;

	*nic = (struct bypass_nic){ .options = *options };
	release_abandoned_nics(log_release, NULL);
	if (!pci_address_parse(options->dpdk_device, &address))
		return;
	if (shares_driver(&address, options->interface, &device)) {
		nic->shared = device;
		nic->options.dpdk_device = nic->options.dpdk_addresses = "";
		if (!*options->interface)
			nic->options.interface = nic->shared.interface;
	} else if (*options->interface) {
		nic->is_movable = true;
		helper_start(&nic->helper, &address, options->interface, &nic->no_helper);
	}
}

void bypass_nic_stop(struct bypass_nic *nic)
{
	helper_stop(&nic->helper);
}

static int ask(struct bypass_nic *nic, enum helper_verb verb, struct custody_report *report,
	       struct error *error)
{
	int result = helper_ask(&nic->helper, verb, report);

	if (result)
		*error = report->error;
	return result;
}

/* A mistake in the configuration is the most telling cause, so the names come first. */
int bypass_nic_prepare_taking(struct bypass_nic *nic, bool is_forced, unsigned worker_count,
			      bool *has_default_route, struct error *error)
{
	const struct custody *custody = &nic->helper.custody;
	struct custody_report report = { 0 };
	struct nic_device device;
	int result = vet_names(&custody->device, custody->interface, &device, error);

	if (!result && !nic->helper.pid)
		return error_set(error, -EPERM, "%s", nic->no_helper.text);
	if (!result)
		result = helper_check(&nic->helper, error);
	if (!result)
		result = doctor_check_pci(&custody->device, worker_count, error);
	if (result)
		return result;
	result = custody_vet(custody, is_forced, &report);
	if (result)
		*error = report.error;
	*has_default_route = report.has_default_route;
	return result;
}

int bypass_nic_prepare_return(struct bypass_nic *nic, struct error *error)
{
	struct custody_report report;

	return ask(nic, HELPER_UPDATE, &report, error);
}

int bypass_nic_take(struct bypass_nic *nic, bool is_forced, unsigned worker_count,
		    struct dpdk_device **device, struct error *error)
{
	struct interface_name stand_in = custody_stand_in(&nic->helper.custody.device);
	struct taken_nic taken = { .interface = stand_in.text };
	struct custody_report report;
	int result;

	nic->is_away = true;
	result = ask(nic, is_forced ? HELPER_TAKE_FORCED : HELPER_TAKE, &report, error);
	if (result)
		return result;
	nic->had_carrier = report.identity.has_carrier;
	taken.mtu = report.identity.mtu;
	memcpy(taken.mac, report.identity.mac, ETH_ALEN);
	result = bypass_device_open(&nic->options, worker_count, &taken, device, error);
	return result ? result : ask(nic, HELPER_FURNISH, &report, error);
}

int bypass_nic_give_back(struct bypass_nic *nic, struct dpdk_device **device, struct error *warning,
			 struct error *error)
{
	struct custody_report report;
	int result;

	bypass_device_close(*device);
	*device = NULL;
	result = ask(nic, HELPER_GIVE_BACK, &report, error);
	nic->is_away = result != 0;
	if (report.is_incomplete)
		error_format(warning, "the kernel has the NIC again, but %s; see yodeld's log",
			     report.error.text);
	return result;
}

bool bypass_nic_await_link(const struct bypass_nic *nic)
{
	uint64_t deadline_ns = patience_begin();

	while (nic->had_carrier &&
	       *sysfs_read("/sys/class/net/%s/carrier", nic->options.interface).text == '0')
		if (!patience_lasts(deadline_ns))
			return false;
	return true;
}
