#include "control/doctor/nic_list.h"

#include <glob.h>
#include <string.h>

#include "control/nic/device.h"
#include "control/rpc/request.h"

static json_t *index_or_null(int index)
{
	return index < 0 ? json_null() : json_integer(index);
}

static json_t *describe(const struct nic_device *device)
{
	json_t *nic = json_object();

	json_object_set_new(nic, "device", json_string(device->address.text));
	json_object_set_new(nic, "id",
			    json_sprintf("%04x:%04x", device->vendor_id, device->device_id));
	json_object_set_new(nic, "interface", rpc_text_or_null(device->interface));
	json_object_set_new(nic, "driver", rpc_text_or_null(device->driver));
	json_object_set_new(nic, "numa_node", index_or_null(device->numa_node));
	json_object_set_new(nic, "iommu_group", index_or_null(device->iommu_group));
	return nic;
}

static void add_if_nic(json_t *nics, const char *name)
{
	struct pci_address address;
	struct nic_device device;
	struct error gone;

	if (pci_address_parse(name, &address) &&
	    nic_device_inspect(&address, &device, &gone) == 0 && nic_device_is_network(&device))
		json_array_append_new(nics, describe(&device));
}

json_t *nic_list(void)
{
	json_t *nics = json_array();
	glob_t found;

	if (glob(PCI_DEVICES "/*", 0, NULL, &found) == 0) {
		for (size_t i = 0; i < found.gl_pathc; i++)
			add_if_nic(nics, basename(found.gl_pathv[i]));
		globfree(&found);
	}
	return json_pack("{so}", "nics", nics);
}
