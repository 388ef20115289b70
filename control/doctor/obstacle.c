#include "control/doctor/obstacle.h"

#include <errno.h>

#include "control/doctor/check.h"
#include "control/doctor/gather.h"

int doctor_first_obstacle(const struct facts *facts, struct error *error)
{
	for (const struct check *check = pci_checks; check->name; check++) {
		struct finding finding = check_run(check, facts);

		if (finding.result == RESULT_FAILED && check->ways & FOR(DPDK_PCI))
			return error_set(error, -ENOTSUP, "%s%s%s", finding.text,
					 *finding.command ? "; as root, run: " : "",
					 finding.command);
	}
	return 0;
}

/* The daemon itself need not be root: its root helper moves a NIC, and is checked by the caller. */
int doctor_check_pci(const struct pci_address *address, unsigned workers, struct error *error)
{
	struct facts facts = { .host = { .is_root = true, .workers = workers } };
	int result = nic_device_inspect(address, &facts.pci.device, error);

	if (result)
		return result;
	gather_pci(&facts.pci);
	return doctor_first_obstacle(&facts, error);
}
