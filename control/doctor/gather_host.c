#include <dlfcn.h>
#include <errno.h>
#include <libgen.h>
#include <numa.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/capability.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "bpf/steering.h"
#include "control/doctor/gather.h"
#include "dpdk/module.h"
#include "uring/busy_poll.h"
#include "uring/ring.h"

/* Closes what a probe has made, and gives 0 or why it could not be made. */
static int outcome_of(int fd)
{
	if (fd < 0)
		return -errno;
	close(fd);
	return 0;
}

static void probe_engines(struct host_facts *host)
{
	int fd = epoll_create1(EPOLL_CLOEXEC);
	struct ring ring;

	host->epoll_busy_polls = fd >= 0 && busy_poll_epoll(fd, NS_PER_US);
	host->epoll_code = outcome_of(fd);
	host->uring_is_disabled = ring_is_disabled_by_sysctl();
	host->uring.code = ring_open_least(&ring, &host->uring.error);
	if (host->uring.code)
		return;
	host->uring_busy_polls = busy_poll_ring(ring.io.ring_fd, NS_PER_US);
	ring_close(&ring);
}

/* Only the verifier knows whether this kernel takes our program. Unattached, it ends here. */
static void probe_xdp(struct host_facts *host)
{
	struct steering *steering = NULL;
	struct error ignored;

	host->xdp_socket_code = outcome_of(socket(AF_XDP, SOCK_RAW | SOCK_CLOEXEC, 0));
	host->xdp_program_code = steering_load("", NULL, &steering, &ignored);
	steering_free(steering);
}

/* A build tree has all the programs in one folder, and an installation may have sbin too. */
static bool find_near(const char *file, const char *other_folder, char path[PATH_MAX])
{
	char program[PATH_MAX / 2] = "", other[PATH_MAX];
	const char *folder = readlink("/proc/self/exe", program, sizeof(program) - 1) > 0
				     ? dirname(program)
				     : ".";

	snprintf(path, PATH_MAX, "%s/%s", folder, file);
	snprintf(other, sizeof(other), "%s/../%s/%s", folder, other_folder, file);
	return access(path, F_OK) == 0 || (access(other, F_OK) == 0 && realpath(other, path));
}

/* It stays loaded, as DPDK's libraries expect to. DPDK itself is not started. */
static int probe_dpdk_module(struct error *error)
{
	char path[PATH_MAX];

	if (!find_near(DPDK_MODULE_FILE, "lib/yodel", path))
		return error_set(error, -ENOENT, "there is no %.400s", path);
	if (!dlopen(path, RTLD_NOW))
		return error_set(error, -ELIBACC, "%s", dlerror());
	return 0;
}

/* Takes `set`, which may be NULL. */
static uint64_t take_effective(cap_t set)
{
	uint64_t bits = 0;

	for (cap_value_t number = 0; set && number < 64; number++) {
		cap_flag_value_t value;

		if (cap_get_flag(set, number, CAP_EFFECTIVE, &value) == 0 && value == CAP_SET)
			bits |= CAPABILITY(number);
	}
	cap_free(set);
	return bits;
}

static void gather_privilege(struct host_facts *host)
{
	struct rlimit memlock, files;

	host->is_root = geteuid() == 0;
	host->daemon_capabilities = host->own_capabilities = take_effective(cap_get_proc());
	if (!find_near("yodeld", "sbin", host->daemon_path))
		*host->daemon_path = '\0';
	else if (!host->is_root)
		host->daemon_capabilities |= take_effective(cap_get_file(host->daemon_path));
	host->shell_pid = getppid();
	getrlimit(RLIMIT_MEMLOCK, &memlock);
	getrlimit(RLIMIT_NOFILE, &files);
	host->memlock_bytes = memlock.rlim_cur;
	host->open_files = files.rlim_max; /* yodeld raises its own to that */
}

static void place_workers(int node, struct host_facts *host)
{
	unsigned quota = cpus_quota("/proc/self/cgroup", "/sys/fs/cgroup");
	cpu_set_t allowed = { 0 };

	sched_getaffinity(0, sizeof(allowed), &allowed);
	host->node_count = (unsigned)numa_num_configured_nodes();
	host->placement = placement_on(node);
	host->cpus = placement_choose(&host->placement, &allowed, 0);
	host->workers = MIN(host->cpus.count, quota);
}

void gather_host(int node, struct host_facts *host)
{
	probe_engines(host);
	probe_xdp(host);
	host->dpdk_module.code = probe_dpdk_module(&host->dpdk_module.error);
	gather_privilege(host);
	gather_firewall(&host->firewall);
	place_workers(node, host);
}
