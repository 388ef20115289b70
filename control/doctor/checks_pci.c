/* What a PCI device needs: mostly, for DPDK to take it through VFIO. */
#include <inttypes.h>
#include <net/ethernet.h>

#include "base/units.h"
#include "base/writer.h"
#include "control/doctor/check.h"
#include "dpdk/sizes.h"

#define SMALL_HUGEPAGE_BYTES (2 * MIB)

static const char *address_of(const struct facts *facts)
{
	return facts->pci.device.address.text;
}

/* Where no fix to the host would let DPDK take this NIC, none is offered. */
static bool could_use_vfio(const struct facts *facts)
{
	if (!facts_have_device(facts))
		return !facts_have_link(facts);
	return nic_device_is_network(&facts->pci.device) &&
	       !nic_device_shares_driver(&facts->pci.device);
}

static bool could_be_taken(const struct facts *facts)
{
	return facts_have_device(facts) && could_use_vfio(facts);
}

static enum result judge_device(const struct facts *facts, struct finding *finding)
{
	const struct nic_device *device = &facts->pci.device;

	if (!facts_have_device(facts) && !facts_have_link(facts))
		return RESULT_NONE;
	if (!facts_have_device(facts))
		return conclude(finding, RESULT_FAILED,
				"%s is no PCI device; with dpdk.device empty, dpdk mode runs on it "
				"over AF_XDP",
				facts->link.name);
	if (!nic_device_is_network(device))
		return conclude(finding, RESULT_FAILED,
				"%s is not a network device; 'yodelctl nic list' shows the NICs",
				address_of(facts));
	if (nic_device_shares_driver(device))
		return conclude(finding, RESULT_FAILED,
				"%s must stay with %s, so dpdk mode runs on it over AF_XDP",
				address_of(facts), device->driver);
	if (device->interface_count > 1)
		return conclude(finding, RESULT_FAILED,
				"%s has %u interfaces, and the others would be lost; leave "
				"dpdk.device empty to run DPDK over AF_XDP",
				address_of(facts), device->interface_count);
	return conclude(finding, RESULT_OK, "%s, with %s", address_of(facts),
			*device->driver ? device->driver : "no driver");
}

static enum result judge_poll_mode(const struct facts *facts, struct finding *finding)
{
	const char *name = facts->pci.kernel_driver;
	const struct driver *driver = driver_find(name);

	if (driver->has_poll_mode)
		return conclude(finding, RESULT_OK, "DPDK has a driver for NICs of %s", name);
	return conclude(finding, RESULT_UNSEEN,
			"Yodel knows of no DPDK driver for the device %04x:%04x; look for it in "
			"DPDK's list of supported hardware",
			facts->pci.device.vendor_id, facts->pci.device.device_id);
}

static enum result judge_root(const struct facts *facts, struct finding *finding)
{
	if (facts->host.is_root)
		return conclude(finding, RESULT_OK, "root may move a NIC between drivers");
	return conclude(finding, RESULT_FAILED,
			"only root may move a NIC between drivers; start yodeld with sudo");
}

static enum result judge_iommu(const struct facts *facts, struct finding *finding)
{
	const struct pci_facts *pci = &facts->pci;

	if (facts_have_device(facts) ? pci->device.iommu_group >= 0 : pci->has_iommu)
		return conclude(finding, RESULT_OK, "the IOMMU is on");
	if (pci->has_iommu)
		return conclude(finding, RESULT_FAILED,
				"%s is not behind the IOMMU; move it to a slot or bus that is",
				address_of(facts));
	if (pci->iommu_maker == IOMMU_NONE)
		return conclude(finding, RESULT_FAILED,
				"the machine offers no IOMMU; turn on VT-d or AMD-Vi in its "
				"firmware, or give the virtual machine one");
	if (pci->iommu_maker == IOMMU_AMD)
		return conclude(finding, RESULT_FAILED,
				"the IOMMU is off; take amd_iommu=off and iommu=off out of the "
				"kernel's command line, and reboot");
	prescribe(finding,
		  "echo 'GRUB_CMDLINE_LINUX=\"$GRUB_CMDLINE_LINUX intel_iommu=on iommu=pt\"' "
		  ">/etc/default/grub.d/iommu.cfg && update-grub");
	return conclude(finding, RESULT_FAILED,
			"the IOMMU is off; add intel_iommu=on to the kernel's command line, and "
			"reboot");
}

static enum result judge_group(const struct facts *facts, struct finding *finding)
{
	const struct nic_device *rival = &facts->pci.rival;
	int group = facts->pci.device.iommu_group;

	if (group < 0)
		return RESULT_NONE;
	if (!*rival->address.text)
		return conclude(finding, RESULT_OK, "no other driver has a device in group %d",
				group);
	prescribe(finding, "echo %s >" PCI_DEVICES "/%s/driver/unbind", rival->address.text,
		  rival->address.text);
	return conclude(finding, RESULT_FAILED,
			"IOMMU group %d also holds %s (%s%s%s), which Yodel never unbinds; move "
			"the NIC to another slot, or unbind that device if the host can do "
			"without it",
			group, rival->address.text, rival->interface, *rival->interface ? ", " : "",
			rival->driver);
}

static enum result judge_vfio(const struct facts *facts, struct finding *finding)
{
	const struct pci_facts *pci = &facts->pci;

	if (pci->has_vfio && !pci->lacks_vfio_iommu)
		return conclude(finding, RESULT_OK, "vfio-pci is loaded");
	if (!pci->has_vfio && !pci->has_vfio_module)
		return conclude(finding, RESULT_FAILED,
				"the kernel has no vfio-pci; boot one with CONFIG_VFIO_PCI, such "
				"as Debian's");
	prescribe(finding, pci->lacks_vfio_iommu ? "modprobe -a vfio-pci vfio_iommu_type1"
						 : "modprobe vfio-pci");
	return conclude(finding, RESULT_FAILED, "%s is not loaded",
			pci->has_vfio ? "vfio_iommu_type1" : "vfio-pci");
}

static enum result judge_virtual_functions(const struct facts *facts, struct finding *finding)
{
	unsigned count = facts->pci.device.virtual_functions;

	if (!count)
		return RESULT_NONE;
	prescribe(finding, "echo 0 >" PCI_DEVICES "/%s/sriov_numvfs", address_of(facts));
	return conclude(finding, RESULT_FAILED,
			"%s has %u virtual functions, which need its driver; give DPDK one of "
			"them, or remove them all",
			address_of(facts), count);
}

static enum result judge_hugepages(const struct facts *facts, struct finding *finding)
{
	const struct pci_facts *pci = &facts->pci;
	unsigned workers = facts->host.workers, mtu = MAX(facts->link.mtu, ETHERMTU);
	uint64_t wanted = roundup(dpdk_hugepage_bytes(workers, workers, mtu), SMALL_HUGEPAGE_BYTES);
	uint64_t free_bytes = pci->hugepage_free_bytes;

	if (free_bytes >= wanted)
		return conclude(finding, RESULT_OK, "DPDK needs %s, and %s are free",
				units_size_text(wanted).text, units_size_text(free_bytes).text);
	prescribe(finding, "echo %" PRIu64 " >%s/hugepages-2048kB/nr_hugepages",
		  pci->small_hugepages + (wanted - free_bytes) / SMALL_HUGEPAGE_BYTES,
		  pci->hugepage_folder);
	return conclude(finding, RESULT_FAILED, "DPDK needs %s of hugepages, and %s are free",
			units_size_text(wanted).text, units_size_text(free_bytes).text);
}

static enum result judge_exception_path(const struct facts *facts, struct finding *finding)
{
	if (!facts->pci.has_tun) {
		prescribe(finding, "modprobe tun");
		return conclude(finding, RESULT_FAILED,
				"there is no /dev/net/tun, through which the kernel gets TCP");
	}
	if (facts->pci.has_vhost_net)
		return conclude(finding, RESULT_OK, "TCP reaches the kernel through virtio-user");
	prescribe(finding, "modprobe vhost-net");
	return conclude(finding, RESULT_WARNING,
			"there is no /dev/vhost-net, so TCP reaches the kernel through a TAP, with "
			"a system call for each frame");
}

static enum result judge_firmware(const struct facts *facts, struct finding *finding)
{
	const struct pci_facts *pci = &facts->pci;
	const struct firmware *firmware = &driver_find(pci->kernel_driver)->firmware;

	if (!firmware->pattern)
		return RESULT_NONE;
	if (pci->firmware != FIRMWARE_MISSING)
		return conclude(finding, RESULT_OK, "%s", pci->firmware_path);
	prescribe(finding, "apt-get install %s",
		  pci->is_debian_12 ? firmware->debian_12_package : firmware->package);
	return conclude(finding, RESULT_FAILED,
			"%s needs /lib/firmware/%s, from Debian's non-free-firmware or from "
			"linux-firmware; install it, and then reload the driver",
			pci->kernel_driver, firmware->pattern);
}

static enum result judge_firmware_format(const struct facts *facts, struct finding *finding)
{
	const char *path = facts->pci.firmware_path, *suffix = strrchr(path, '.');

	if (facts->pci.firmware != FIRMWARE_COMPRESSED)
		return RESULT_NONE;
	prescribe(finding, "%scat %s >%.*s", strcmp(suffix, ".xz") == 0 ? "xz" : "zstd", path,
		  (int)(suffix - path), path);
	return conclude(finding, RESULT_WARNING,
			"%s is compressed, which not every build of DPDK can read", path);
}

static enum result judge_node(const struct facts *facts, struct finding *finding)
{
	const struct host_facts *host = &facts->host;
	int node = host->placement.node;

	if (host->node_count < 2)
		return RESULT_NONE;
	if (node == NO_NODE)
		return conclude(finding, RESULT_WARNING,
				"the firmware does not say which of %u nodes has %s; set "
				"server.cpus to CPUs of the socket that its slot belongs to",
				host->node_count, address_of(facts));
	if (placement_find_stray(&host->placement, &host->cpus, host->workers) >= 0)
		return conclude(finding, RESULT_WARNING,
				"the NIC is on node %d, and this process may use no CPU there; "
				"start yodeld with 'numactl --cpunodebind=%d', or widen its cpuset",
				node, node);
	return conclude(finding, RESULT_OK, "workers and their memory go on the NIC's node, %d",
			node);
}

/* Gives the device's vectors the workers' CPUs in turn, as the workers take its queues. */
static void prescribe_affinity(const struct facts *facts, struct finding *finding)
{
	char cpus[WORKERS_MAX * sizeof(" 1023")] = "";
	struct writer out = writer_over(cpus, sizeof(cpus) - 1);

	for (unsigned i = 0; i < facts->host.workers; i++) {
		writer_text(&out, " ");
		writer_decimal(&out, (uint64_t)facts->host.cpus.cpus[i]);
	}
	prescribe(finding,
		  "%sset --%s; for irq in $(ls -v " PCI_DEVICES "/%s/msi_irqs); do "
		  "echo $1 >/proc/irq/$irq/smp_affinity_list; set -- \"$@\" $1; shift; done",
		  facts->pci.interrupts.is_balanced ? "systemctl stop irqbalance; " : "", cpus,
		  address_of(facts));
}

static enum result judge_interrupts(const struct facts *facts, struct finding *finding)
{
	const struct interrupt_facts *interrupts = &facts->pci.interrupts;
	bool are_crowded = interrupts->cpu_count < MIN(facts->link.queues, facts->host.workers);

	if (!interrupts->count || !facts_have_link(facts))
		return RESULT_NONE;
	if (!interrupts->far_count && !are_crowded && !interrupts->is_balanced)
		return conclude(finding, RESULT_OK, "%u go to %u of the CPUs near the NIC",
				interrupts->count, interrupts->cpu_count);
	prescribe_affinity(facts, finding);
	if (interrupts->far_count)
		return conclude(finding, RESULT_WARNING,
				"%u of the NIC's %u interrupts go to a CPU of another node",
				interrupts->far_count, interrupts->count);
	if (are_crowded)
		return conclude(finding, RESULT_WARNING,
				"the interrupts of %u queues go to only %u of the CPUs",
				facts->link.queues, interrupts->cpu_count);
	return conclude(finding, RESULT_WARNING,
			"irqbalance moves the NIC's interrupts away from their workers");
}

const struct check pci_checks[] = {
	{ "pci-device", FOR(DPDK_PCI), NULL, judge_device, false },
	{ "dpdk-driver", FOR(DPDK_PCI), could_be_taken, judge_poll_mode, false },
	{ "root", FOR(DPDK_PCI), could_use_vfio, judge_root, false },
	{ "iommu", FOR(DPDK_PCI), could_use_vfio, judge_iommu, false },
	{ "iommu-group", FOR(DPDK_PCI), could_be_taken, judge_group, false },
	{ "vfio", FOR(DPDK_PCI), could_use_vfio, judge_vfio, false },
	{ "virtual-functions", FOR(DPDK_PCI), could_be_taken, judge_virtual_functions, false },
	{ "hugepages", FOR(DPDK_PCI), could_use_vfio, judge_hugepages, false },
	{ "exception-path", FOR(DPDK_PCI), could_use_vfio, judge_exception_path, false },
	{ "firmware", FOR_BYPASS, facts_have_device, judge_firmware, false },
	{ "firmware-format", FOR(DPDK_PCI), could_be_taken, judge_firmware_format, true },
	{ "numa", FOR_ALL, facts_have_device, judge_node, true },
	{ "interrupts", FOR_SOCKETS | FOR_AF_XDP, facts_have_device, judge_interrupts, true },
	{ 0 },
};
