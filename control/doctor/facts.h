/* What the doctor has seen of a host, before any of it is judged. It is plain data, so a test can
 * describe a host that is not there. */
#pragma once

#include <limits.h>

#include "control/doctor/drivers.h"
#include "control/nic/device.h"
#include "control/placement.h"

#define CAPABILITY(number) (UINT64_C(1) << (number))

/* How an attempt to use something went. */
struct probe {
	int code; /* 0 or a negative errno */
	struct error error;
};

struct firewall_facts {
	int code; /* why the rules could not be read, or 0 */
	char chain[160]; /* one that filters what comes in; empty if there is none */
};

struct host_facts {
	struct probe uring, dpdk_module;
	bool uring_is_disabled; /* by the sysctl */
	int epoll_code, xdp_socket_code, xdp_program_code;
	bool uring_busy_polls, epoll_busy_polls;

	bool is_root;
	uint64_t own_capabilities;
	uint64_t daemon_capabilities; /* of a yodeld that this user starts */
	char daemon_path[PATH_MAX];
	uint64_t memlock_bytes, open_files; /* the limits that it would have */
	int shell_pid; /* of the process that started us, and gave us those */
	struct firewall_facts firewall;

	struct placement placement;
	unsigned node_count;
	struct cpu_list cpus; /* where workers = auto puts them */
	unsigned workers;
};

struct link_facts {
	char name[IF_NAMESIZE]; /* empty if there is no interface to look at */
	char driver[32];
	char kind[16]; /* of a virtual one, such as bond or vlan */
	char master[IF_NAMESIZE]; /* the bond or bridge that it belongs to */
	char lower[IF_NAMESIZE]; /* a member of this bond, or the parent of this VLAN */
	bool is_ethernet, is_up, has_carrier, has_address, has_default_route;
	struct probe move; /* whether all that stands on it could follow it to DPDK */
	unsigned mtu;
	unsigned queues, queues_max; /* for receiving; the most is 0 if they cannot be changed */
	bool queues_are_combined;

	enum xdp_support xdp; /* in the kernel's words, so XDP_UNKNOWN before Linux 6.3 */
	unsigned program_id; /* of the XDP program that is attached, or 0 */
	bool program_is_generic;
	char program_name[16]; /* empty if we may not read it */
};

struct interrupt_facts {
	unsigned count;
	unsigned far_count; /* those that go to a CPU of another node */
	unsigned cpu_count; /* the CPUs that take any */
	bool is_balanced; /* irqbalance runs */
};

enum firmware_state {
	FIRMWARE_MISSING,
	FIRMWARE_COMPRESSED,
	FIRMWARE_PRESENT,
};

enum iommu_maker {
	IOMMU_NONE,
	IOMMU_INTEL,
	IOMMU_AMD,
};

struct pci_facts {
	struct nic_device device; /* its address is empty if there is none to look at */
	struct nic_device rival; /* likewise; in its IOMMU group, and in VFIO's way */
	char kernel_driver[64]; /* the one that has it or, if none or VFIO does, that would */
	enum firmware_state firmware;
	char firmware_path[256];
	struct interrupt_facts interrupts;

	/* What the host offers to any PCI device. */
	enum iommu_maker iommu_maker; /* as ACPI tells, whether or not the kernel uses it */
	bool has_vfio; /* vfio-pci is loaded */
	bool has_vfio_module, lacks_vfio_iommu; /* it, and vfio_iommu_type1, wait to be loaded */
	bool has_iommu, has_tun, has_vhost_net, is_debian_12;
	char hugepage_folder[64]; /* that of the device's node, or else the whole host's */
	uint64_t hugepage_free_bytes;
	uint64_t small_hugepages; /* those of 2 MiB that are reserved there, free or not */
};

struct facts {
	struct host_facts host;
	struct link_facts link;
	struct pci_facts pci;
};

static inline bool facts_have_link(const struct facts *facts)
{
	return *facts->link.name;
}

static inline bool facts_have_device(const struct facts *facts)
{
	return *facts->pci.device.address.text;
}
