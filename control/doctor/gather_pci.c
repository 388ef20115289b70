#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

#include "control/doctor/gather.h"
#include "control/doctor/modules.h"
#include "control/nic/sysfs.h"

#define VIRTIO_VENDOR 0x1af4

static uint64_t number_of(struct sysfs_text text)
{
	return strtoull(text.text, NULL, 10);
}

static bool find_first(const char *pattern, char *path, size_t capacity)
{
	glob_t found;

	if (glob(pattern, GLOB_BRACE, NULL, &found))
		return false;
	snprintf(path, capacity, "%s", found.gl_pathv[0]);
	globfree(&found);
	return true;
}

static void find_kernel_driver(struct pci_facts *pci)
{
	const struct nic_device *device = &pci->device;

	if (*device->driver && strcmp(device->driver, VFIO_DRIVER) != 0)
		memcpy(pci->kernel_driver, device->driver, sizeof(pci->kernel_driver));
	else
		module_find_for(sysfs_read(PCI_DEVICES "/%s/modalias", device->address.text).text,
				pci->kernel_driver, sizeof(pci->kernel_driver));
	/* Its module's name differs from its driver's, and it is often built in. */
	if (device->vendor_id == VIRTIO_VENDOR)
		snprintf(pci->kernel_driver, sizeof(pci->kernel_driver), "virtio-pci");
}

static bool find_firmware_file(struct pci_facts *pci, const char *name, const char *suffix)
{
	char pattern[PATH_MAX];

	snprintf(pattern, sizeof(pattern), "/lib/firmware/{updates/,}%s%s", name, suffix);
	return find_first(pattern, pci->firmware_path, sizeof(pci->firmware_path));
}

static void find_firmware(struct pci_facts *pci)
{
	const char *name = driver_find(pci->kernel_driver)->firmware.pattern;

	if (name && find_firmware_file(pci, name, ""))
		pci->firmware = FIRMWARE_PRESENT;
	else if (name && find_firmware_file(pci, name, ".{xz,zst}"))
		pci->firmware = FIRMWARE_COMPRESSED;
}

static bool is_running(const char *program)
{
	bool is_found = false;
	glob_t names;

	if (glob("/proc/[0-9]*/comm", GLOB_NOSORT, NULL, &names))
		return false;
	for (size_t i = 0; i < names.gl_pathc && !is_found; i++)
		is_found = strcmp(sysfs_read("%s", names.gl_pathv[i]).text, program) == 0;
	globfree(&names);
	return is_found;
}

static void count_interrupts(const struct nic_device *device, struct interrupt_facts *interrupts)
{
	struct placement placement = placement_on(device->numa_node);
	char pattern[PATH_MAX];
	cpu_set_t used = { 0 };
	glob_t vectors;

	snprintf(pattern, sizeof(pattern), PCI_DEVICES "/%s/msi_irqs/*", device->address.text);
	if (glob(pattern, GLOB_NOSORT, NULL, &vectors))
		return;
	for (size_t i = 0; i < vectors.gl_pathc; i++) {
		struct sysfs_text where = sysfs_read("/proc/irq/%s/effective_affinity_list",
						     basename(vectors.gl_pathv[i]));
		struct cpu_list cpus;

		/* A vector that the driver has not asked for goes nowhere. */
		if (cpus_parse(where.text, &cpus) || !cpus.count)
			continue;
		interrupts->count++;
		interrupts->far_count += placement_find_stray(&placement, &cpus, cpus.count) >= 0;
		CPU_SET(cpus.cpus[0], &used);
	}
	globfree(&vectors);
	interrupts->cpu_count = (unsigned)CPU_COUNT(&used);
	interrupts->is_balanced = is_running("irqbalance");
}

/* What DPDK has kept from an earlier switch, and will use again. */
static uint64_t own_hugepage_bytes(void)
{
	static const char label[] = "HugetlbPages:";
	FILE *status = fopen("/proc/self/status", "re");
	uint64_t bytes = 0;
	char line[256];

	if (!status)
		return 0;
	while (fgets(line, sizeof(line), status))
		if (strncmp(line, label, strlen(label)) == 0)
			bytes = strtoull(line + strlen(label), NULL, 10) * KIB;
	fclose(status);
	return bytes;
}

static void count_hugepages(struct pci_facts *pci, int node)
{
	char *folder = pci->hugepage_folder;

	if (node == NO_NODE)
		snprintf(folder, sizeof(pci->hugepage_folder), "/sys/kernel/mm/hugepages");
	else
		snprintf(folder, sizeof(pci->hugepage_folder),
			 "/sys/devices/system/node/node%d/hugepages", node);
	pci->small_hugepages = number_of(sysfs_read("%s/hugepages-2048kB/nr_hugepages", folder));
	pci->hugepage_free_bytes =
		own_hugepage_bytes() +
		2 * MIB * number_of(sysfs_read("%s/hugepages-2048kB/free_hugepages", folder)) +
		GIB * number_of(sysfs_read("%s/hugepages-1048576kB/free_hugepages", folder));
}

static void gather_platform(struct pci_facts *pci)
{
	char unit[PATH_MAX];

	if (sysfs_exists("/sys/firmware/acpi/tables/DMAR"))
		pci->iommu_maker = IOMMU_INTEL;
	else if (sysfs_exists("/sys/firmware/acpi/tables/IVRS"))
		pci->iommu_maker = IOMMU_AMD;
	pci->has_iommu = find_first("/sys/kernel/iommu_groups/*", unit, sizeof(unit));
	pci->has_vfio = sysfs_exists(PCI_DRIVERS "/" VFIO_DRIVER);
	pci->has_vfio_module = module_is_waiting(VFIO_DRIVER);
	pci->lacks_vfio_iommu = module_is_waiting("vfio_iommu_type1");
	/* To open either would load its module. */
	pci->has_tun = sysfs_exists("/dev/net/tun");
	pci->has_vhost_net = sysfs_exists("/dev/vhost-net");
	pci->is_debian_12 = number_of(sysfs_read("/etc/debian_version")) == 12;
}

void gather_pci(struct pci_facts *pci)
{
	const struct nic_device *device = &pci->device;

	gather_platform(pci);
	count_hugepages(pci, *device->address.text ? device->numa_node : NO_NODE);
	if (!*device->address.text)
		return;
	if (!nic_device_find_rival(device, &pci->rival))
		pci->rival = (struct nic_device){ 0 };
	find_kernel_driver(pci);
	find_firmware(pci);
	count_interrupts(device, &pci->interrupts);
}
