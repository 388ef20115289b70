#include "control/doctor/doctor.h"

#include "control/doctor/check.h"
#include "control/doctor/gather.h"
#include "control/rpc/request.h"

static const char *const way_names[WAY_COUNT] = {
	[WAY_URING] = "uring", [WAY_EPOLL] = "epoll",	    [WAY_XDP] = "xdp",
	[WAY_DPDK] = "dpdk",   [WAY_DPDK_PCI] = "dpdk-pci",
};

static const char *const result_names[] = {
	[RESULT_OK] = "ok",
	[RESULT_WARNING] = "warning",
	[RESULT_UNSEEN] = "unseen",
	[RESULT_FAILED] = "failed",
};

static json_t *describe_check(const struct check *check, const struct finding *finding)
{
	json_t *modes = json_array();

	for (enum way way = 0; way < WAY_COUNT; way++)
		if (check->ways & 1U << way)
			json_array_append_new(modes, json_string(way_names[way]));
	return json_pack("{ss ss so so so}", "name", check->name, "result",
			 result_names[finding->result], "modes", modes, "finding",
			 rpc_text(finding->text), "command", rpc_text_or_null(finding->command));
}

/* A failure settles a mode. What is unseen leaves open one that would otherwise run. */
static void weigh(const struct check *check, enum result result, json_t *mode)
{
	bool has_failed = result == RESULT_FAILED;

	if (!has_failed && (result != RESULT_UNSEEN || check->only_advises))
		return;
	json_array_append_new(json_object_get(mode, has_failed ? "failed" : "unseen"),
			      json_string(check->name));
	if (has_failed || json_is_true(json_object_get(mode, "runs")))
		json_object_set_new(mode, "runs", has_failed ? json_false() : json_null());
}

static void run_table(const struct check *check, const struct facts *facts, json_t *modes,
		      json_t *checks)
{
	for (; check->name; check++) {
		struct finding finding = check_run(check, facts);

		if (finding.result == RESULT_NONE)
			continue;
		json_array_append_new(checks, describe_check(check, &finding));
		for (enum way way = 0; way < WAY_COUNT; way++)
			if (check->ways & 1U << way)
				weigh(check, finding.result,
				      json_object_get(modes, way_names[way]));
	}
}

json_t *doctor_report(const struct facts *facts)
{
	json_t *modes = json_object(), *checks = json_array();

	for (enum way way = 0; way < WAY_COUNT; way++)
		json_object_set_new(modes, way_names[way],
				    json_pack("{sb s[] s[]}", "runs", true, "failed", "unseen"));
	run_table(host_checks, facts, modes, checks);
	run_table(link_checks, facts, modes, checks);
	run_table(pci_checks, facts, modes, checks);
	return json_pack("{so so so so}", "interface", rpc_text_or_null(facts->link.name), "device",
			 rpc_text_or_null(facts->pci.device.address.text), "modes", modes, "checks",
			 checks);
}

static int gather_nic(const char *name, struct facts *facts, struct error *error)
{
	struct nic_device *device = &facts->pci.device;
	struct pci_address address;
	struct error not_pci;
	int result;

	if (pci_address_parse(name, &address)) {
		result = nic_device_inspect(&address, device, error);
		if (result || !*device->interface)
			return result;
		return gather_link(device->interface, &facts->link, error);
	}
	result = gather_link(name, &facts->link, error);
	if (!result)
		nic_device_of_interface(name, device, &not_pci);
	return result;
}

int doctor_examine(const char *name, json_t **report, struct error *error)
{
	struct facts facts = { .pci.device.numa_node = NO_NODE };
	int result = name ? gather_nic(name, &facts, error) : 0;

	if (result)
		return result;
	gather_host(facts.pci.device.numa_node, &facts.host);
	gather_pci(&facts.pci);
	*report = doctor_report(&facts);
	return 0;
}
