/* Judges hosts that are described rather than seen. Each starts from one that has no fault. */
#include <errno.h>
#include <linux/capability.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "control/doctor/check.h"
#include "control/doctor/doctor.h"
#include "control/doctor/obstacle.h"
#include "dpdk/sizes.h"

#include <cmocka.h>

#define SET(field, text) snprintf(field, sizeof(field), "%s", text)

static struct facts facts;

/* An E810 on the second of two nodes, as root sees it under Linux 6.1. */
static int describe_healthy_host(void **state UNUSED)
{
	facts = (struct facts){
		.host = { .uring_busy_polls = true,
			  .epoll_busy_polls = true,
			  .is_root = true,
			  .own_capabilities = UINT64_MAX,
			  .daemon_capabilities = UINT64_MAX,
			  .daemon_path = "/opt/my yodel/yodeld",
			  .memlock_bytes = 8 * MIB,
			  .open_files = 524288,
			  .placement.node = 1,
			  .node_count = 2,
			  .cpus = { { 4, 5, 6, 7 }, 4 },
			  .workers = 4 },
		.link = { .name = "ens1",
			  .driver = "ice",
			  .is_ethernet = true,
			  .is_up = true,
			  .has_carrier = true,
			  .has_address = true,
			  .mtu = 1500,
			  .queues = 4,
			  .queues_max = 64,
			  .queues_are_combined = true },
		.pci = { .device = { .address = { "0000:b1:00.0" },
				     .class_id = 0x020000,
				     .driver = "ice",
				     .iommu_group = 17,
				     .numa_node = 1 },
			 .kernel_driver = "ice",
			 .firmware = FIRMWARE_PRESENT,
			 .interrupts = { .count = 5, .cpu_count = 4 },
			 .iommu_maker = IOMMU_INTEL,
			 .has_iommu = true,
			 .has_vfio = true,
			 .has_tun = true,
			 .has_vhost_net = true,
			 .hugepage_folder = "/node1",
			 .hugepage_free_bytes = GIB },
	};
	for (int cpu = 4; cpu < 8; cpu++)
		CPU_SET(cpu, &facts.host.placement.cpus);
	return 0;
}

static void use_driver(const char *name)
{
	SET(facts.link.driver, name);
	SET(facts.pci.device.driver, name);
	SET(facts.pci.kernel_driver, name);
}

static struct finding finding_of(const char *name)
{
	const struct check *const tables[] = { host_checks, link_checks, pci_checks };

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		for (const struct check *check = tables[i]; check->name; check++)
			if (strcmp(check->name, name) == 0)
				return check_run(check, &facts);
	abort();
}

static void assert_holds(const char *text, const char *part)
{
	if (!strstr(text, part))
		fail_msg("'%s' is not in: %s", part, text);
}

static void expect(const char *name, enum result result, const char *part, const char *command)
{
	struct finding finding = finding_of(name);

	assert_holds(finding.text, part);
	assert_int_equal(finding.result, result);
	assert_string_equal(finding.command, command);
}

/* The modes that run, and with a question mark those that may. */
static void expect_modes(const char *expected)
{
	json_auto_t *report = doctor_report(&facts);
	char modes[100] = "";
	size_t len = 0;
	const char *name;
	json_t *mode;

	json_object_foreach(json_object_get(report, "modes"), name, mode)
	{
		const json_t *runs = json_object_get(mode, "runs");

		if (!json_is_false(runs))
			len += (size_t)snprintf(modes + len, sizeof(modes) - len, "%s%s%s",
						len ? " " : "", name,
						json_is_null(runs) ? "?" : "");
	}
	assert_string_equal(modes, expected);
}

static void expect_obstacle(const char *part)
{
	struct error error;

	assert_int_equal(doctor_first_obstacle(&facts, &error), -ENOTSUP);
	assert_holds(error.text, part);
}

static void a_healthy_host_passes_every_check(void **state UNUSED)
{
	json_auto_t *report = doctor_report(&facts);
	const json_t *checks = json_object_get(report, "checks");
	struct error error;

	assert_true(json_array_size(checks) > 25);
	for (size_t i = 0; i < json_array_size(checks); i++)
		assert_string_equal(
			json_string_value(json_object_get(json_array_get(checks, i), "result")),
			"ok");
	expect_modes("uring epoll xdp dpdk dpdk-pci");
	assert_int_equal(doctor_first_obstacle(&facts, &error), 0);
}

static void an_e810_needs_its_package(void **state UNUSED)
{
	facts.pci.firmware = FIRMWARE_MISSING;
	expect("firmware", RESULT_FAILED, "ice.pkg", "apt-get install firmware-intel-misc");
	expect_modes("uring epoll");
	facts.pci.is_debian_12 = true;
	expect_obstacle("run: apt-get install firmware-misc-nonfree");

	facts.pci.firmware = FIRMWARE_COMPRESSED;
	SET(facts.pci.firmware_path, "/fw/ice.pkg.zst");
	expect("firmware-format", RESULT_WARNING, "compressed",
	       "zstdcat /fw/ice.pkg.zst >/fw/ice.pkg");
	expect_modes("uring epoll xdp dpdk dpdk-pci");
}

static void mlx5_is_sent_to_af_xdp_and_not_to_vfio(void **state UNUSED)
{
	use_driver("mlx5_core");
	facts.pci.has_vfio = false;
	expect("pci-device", RESULT_FAILED, "over AF_XDP", "");
	expect("vfio", RESULT_NONE, "", "");
	expect_modes("uring epoll xdp dpdk");
}

static void a_shared_iommu_group_names_the_sibling(void **state UNUSED)
{
	facts.pci.rival = (struct nic_device){ .address = { "0000:b1:00.1" },
					       .driver = "ice",
					       .interface = "ens2" };
	expect("iommu-group", RESULT_FAILED, "group 17 also holds 0000:b1:00.1 (ens2, ice)",
	       "echo 0000:b1:00.1 >/sys/bus/pci/devices/0000:b1:00.1/driver/unbind");
	expect_modes("uring epoll xdp dpdk");
	facts.pci.hugepage_free_bytes = 0;
	expect_obstacle("0000:b1:00.1/driver/unbind");
}

static void each_cause_of_a_missing_iommu_has_its_own_remedy(void **state UNUSED)
{
	facts.pci.device.iommu_group = -1;
	expect_obstacle("not behind the IOMMU");
	facts.pci.has_iommu = false;
	expect_obstacle("intel_iommu=on iommu=pt\"' >/etc/default/grub.d/iommu.cfg && update-grub");
	facts.pci.iommu_maker = IOMMU_AMD;
	expect_obstacle("amd_iommu=off");
	facts.pci.iommu_maker = IOMMU_NONE;
	expect_obstacle("in its firmware");
}

static void modules_and_virtual_functions_are_obstacles(void **state UNUSED)
{
	facts.pci.has_vhost_net = false;
	expect("exception-path", RESULT_WARNING, "TAP", "modprobe vhost-net");
	facts.pci.has_tun = false;
	expect_obstacle("run: modprobe tun");
	facts.pci.device.virtual_functions = 2;
	expect_obstacle("echo 0 >/sys/bus/pci/devices/0000:b1:00.0/sriov_numvfs");
	facts.pci.has_vfio = false;
	expect("vfio", RESULT_FAILED, "CONFIG_VFIO_PCI", "");
	facts.pci.has_vfio_module = true;
	expect_obstacle("run: modprobe vfio-pci");
}

static void hugepages_are_added_to_those_that_others_use(void **state UNUSED)
{
	uint64_t wanted = dpdk_hugepage_bytes(4, 4, 1500);
	char command[100];

	facts.pci.small_hugepages = 500;
	facts.pci.hugepage_free_bytes = 10 * MIB;
	snprintf(command, sizeof(command), "echo %d >/node1/hugepages-2048kB/nr_hugepages",
		 495 + (int)howmany(wanted, 2 * MIB));
	expect("hugepages", RESULT_FAILED, "10M are free", command);
	facts.pci.hugepage_free_bytes = roundup(wanted, 2 * MIB);
	expect("hugepages", RESULT_OK, "", "");
	facts.link.mtu = 3000;
	expect_obstacle("hugepages");
}

static void two_nodes_matter_to_workers_and_interrupts(void **state UNUSED)
{
	static const char spread[] =
		"set -- 4 5 6 7; for irq in $(ls -v /sys/bus/pci/devices/0000:b1:00.0/msi_irqs); "
		"do "
		"echo $1 >/proc/irq/$irq/smp_affinity_list; set -- \"$@\" $1; shift; done";

	facts.pci.interrupts.cpu_count = 1;
	expect("interrupts", RESULT_WARNING, "only 1 of the CPUs", spread);
	facts.pci.interrupts.far_count = 3;
	expect("interrupts", RESULT_WARNING, "3 of the NIC's 5", spread);
	facts.pci.interrupts.is_balanced = true;
	assert_holds(finding_of("interrupts").command, "systemctl stop irqbalance; set");

	facts.host.cpus = (struct cpu_list){ { 0, 1, 2, 3 }, 4 };
	expect("numa", RESULT_WARNING, "--cpunodebind=1", "");
	facts.host.placement.node = NO_NODE;
	expect("numa", RESULT_WARNING, "does not say which of 2 nodes", "");
	expect_modes("uring epoll xdp dpdk dpdk-pci");
}

static void the_kernels_word_on_xdp_beats_the_table(void **state UNUSED)
{
	use_driver("igb");
	expect("zero-copy", RESULT_WARNING, "table of drivers", "");
	facts.link.xdp = XDP_NATIVE_ZERO_COPY;
	expect("zero-copy", RESULT_OK, "says the kernel", "");
	facts.link.xdp = XDP_UNKNOWN;
	use_driver("ixgbevf");
	expect_modes("uring epoll dpdk-pci");
	use_driver("unheard_of");
	expect("native-xdp", RESULT_UNSEEN, "not in Yodel's table", "");
	expect_modes("uring epoll xdp dpdk dpdk-pci?");
}

static void queues_are_fitted_to_workers_and_drivers(void **state UNUSED)
{
	facts.link.queues = 64;
	expect("dpdk-queues", RESULT_FAILED, "at most 32", "ethtool -L ens1 combined 4");
	expect_modes("uring epoll xdp dpdk-pci");
	use_driver("ena");
	facts.link.queues = facts.link.queues_max = 4;
	expect("queues", RESULT_FAILED, "at most 2", "ethtool -L ens1 combined 2");
	facts.link.queues = 2;
	expect("queues", RESULT_WARNING, "server.workers = 2", "");
}

static void a_bond_is_refused(void **state UNUSED)
{
	SET(facts.link.kind, "bond");
	SET(facts.link.lower, "it's");
	expect("bond", RESULT_FAILED, "from a bond", "ip link set dev 'it'\\''s' nomaster");
}

static void a_user_is_told_what_is_lacking_and_what_is_unseen(void **state UNUSED)
{
	facts.host.is_root = false;
	facts.host.shell_pid = 77;
	facts.host.own_capabilities = facts.host.daemon_capabilities = 0;
	facts.host.xdp_socket_code = facts.host.xdp_program_code = -EPERM;
	expect("capabilities", RESULT_FAILED, "CAP_BPF CAP_NET_ADMIN CAP_NET_RAW",
	       "setcap cap_bpf,cap_perfmon,cap_net_admin,cap_net_raw,cap_ipc_lock+ep "
	       "'/opt/my yodel/yodeld'");
	expect("xdp-memlock", RESULT_FAILED, "lock 96M", "prlimit --pid 77 --memlock=unlimited");
	expect_modes("uring epoll");
	facts.host.daemon_capabilities = UINT64_MAX;
	expect_modes("uring epoll xdp? dpdk?");
}

static void expect_locked(const char *driver, unsigned mtu, const char *text)
{
	use_driver(driver);
	facts.link.mtu = mtu;
	expect("xdp-memlock", RESULT_OK, text, "");
}

static void frames_are_small_only_where_the_kernel_copies(void **state UNUSED)
{
	expect_locked("ixgbe", 1500, "lock 96M");
	expect_locked("e1000e", 1500, "lock 48M");
	expect_locked("veth", 1774, "lock 48M");
	expect_locked("veth", 1775, "lock 96M");
}

static void a_kernel_that_refuses_root_has_failed(void **state UNUSED)
{
	facts.host.xdp_socket_code = -EAFNOSUPPORT;
	facts.host.xdp_program_code = -EPERM;
	facts.host.uring.code = -EPERM;
	facts.host.uring_is_disabled = true;
	expect("af-xdp", RESULT_FAILED, "CONFIG_XDP_SOCKETS", "");
	expect("bpf", RESULT_FAILED, "user namespace", "");
	expect("io-uring", RESULT_FAILED, "", "sysctl -w kernel.io_uring_disabled=0");
	expect_modes("epoll dpdk-pci");
}

#define ON_HEALTHY_HOST(test) cmocka_unit_test_setup(test, describe_healthy_host)

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_HEALTHY_HOST(a_healthy_host_passes_every_check),
		ON_HEALTHY_HOST(an_e810_needs_its_package),
		ON_HEALTHY_HOST(mlx5_is_sent_to_af_xdp_and_not_to_vfio),
		ON_HEALTHY_HOST(a_shared_iommu_group_names_the_sibling),
		ON_HEALTHY_HOST(each_cause_of_a_missing_iommu_has_its_own_remedy),
		ON_HEALTHY_HOST(modules_and_virtual_functions_are_obstacles),
		ON_HEALTHY_HOST(hugepages_are_added_to_those_that_others_use),
		ON_HEALTHY_HOST(two_nodes_matter_to_workers_and_interrupts),
		ON_HEALTHY_HOST(the_kernels_word_on_xdp_beats_the_table),
		ON_HEALTHY_HOST(queues_are_fitted_to_workers_and_drivers),
		ON_HEALTHY_HOST(a_bond_is_refused),
		ON_HEALTHY_HOST(a_user_is_told_what_is_lacking_and_what_is_unseen),
		ON_HEALTHY_HOST(frames_are_small_only_where_the_kernel_copies),
		ON_HEALTHY_HOST(a_kernel_that_refuses_root_has_failed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
