/* What the kernel, the user and the installation offer, whichever NIC is used. */
#include <errno.h>
#include <linux/capability.h>

#include "base/units.h"
#include "control/doctor/check.h"
#include "xsk/xsk_queue.h"

#define BYPASS_CAPABILITIES \
	(CAPABILITY(CAP_BPF) | CAPABILITY(CAP_NET_ADMIN) | CAPABILITY(CAP_NET_RAW))
/* What a queue locks in dpdk mode. */
#define DPDK_QUEUE_BYTES (35 * MIB)
/* Below this, the limit on files is likelier to be an oversight than a choice. */
#define OPEN_FILES_WANTED 65536

static enum result judge_uring(const struct facts *facts, struct finding *finding)
{
	const struct host_facts *host = &facts->host;

	if (!host->uring.code)
		return conclude(finding, RESULT_OK, "a ring opens and runs");
	if (host->uring_is_disabled)
		prescribe(finding, "sysctl -w kernel.io_uring_disabled=0");
	return conclude(finding, RESULT_FAILED, "%s", host->uring.error.text);
}

static enum result judge_epoll(const struct facts *facts, struct finding *finding)
{
	if (!facts->host.epoll_code)
		return conclude(finding, RESULT_OK, "an instance opens");
	return conclude(finding, RESULT_FAILED, "no instance opens (%s); allow epoll_create1",
			strerror(-facts->host.epoll_code));
}

static enum result judge_busy_poll(const struct facts *facts, struct finding *finding)
{
	const struct host_facts *host = &facts->host;

	if (host->epoll_busy_polls && (host->uring_busy_polls || host->uring.code))
		return conclude(finding, RESULT_OK, "the kernel can poll the NIC for sockets");
	return conclude(finding, RESULT_WARNING,
			"server.busy_poll would do nothing for sockets; it needs Linux 6.9 or "
			"later, with CONFIG_NET_RX_BUSY_POLL");
}

/* A user cannot raise a hard limit, and root's own `ulimit` would not reach the user's shell. */
static void prescribe_limit(const struct host_facts *host, const char *ulimit, const char *prlimit,
			    struct finding *finding)
{
	if (host->is_root)
		prescribe(finding, "ulimit %s", ulimit);
	else
		prescribe(finding, "prlimit --pid %d %s", host->shell_pid, prlimit);
}

static enum result judge_open_files(const struct facts *facts, struct finding *finding)
{
	struct units_text limit = units_count_text(facts->host.open_files);

	if (facts->host.open_files >= OPEN_FILES_WANTED)
		return conclude(finding, RESULT_OK, "up to %s", limit.text);
	prescribe_limit(&facts->host, "-n 1048576", "--nofile=1048576", finding);
	return conclude(finding, RESULT_WARNING,
			"only %s may be open, and each connection takes one; under systemd, raise "
			"LimitNOFILE",
			limit.text);
}

static uint64_t missing_from(uint64_t capabilities)
{
	if (capabilities & CAPABILITY(CAP_SYS_ADMIN))
		capabilities |= CAPABILITY(CAP_BPF);
	return BYPASS_CAPABILITIES & ~capabilities;
}

static enum result judge_capabilities(const struct facts *facts, struct finding *finding)
{
	const struct host_facts *host = &facts->host;
	uint64_t missing = missing_from(host->daemon_capabilities);

	if (!missing)
		return conclude(finding, RESULT_OK, "yodeld may use BPF and AF_XDP");
	/* Without CAP_PERFMON too, the verifier of Linux 6.1 refuses the XDP program. */
	if (!host->is_root && *host->daemon_path)
		prescribe(finding,
			  "setcap cap_bpf,cap_perfmon,cap_net_admin,cap_net_raw,cap_ipc_lock+ep %s",
			  shell_word(host->daemon_path).text);
	return conclude(finding, RESULT_FAILED, "yodeld would lack%s%s%s; %s",
			missing & CAPABILITY(CAP_BPF) ? " CAP_BPF" : "",
			missing & CAPABILITY(CAP_NET_ADMIN) ? " CAP_NET_ADMIN" : "",
			missing & CAPABILITY(CAP_NET_RAW) ? " CAP_NET_RAW" : "",
			host->is_root ? "have its container or its unit grant that"
				      : "start it with sudo, or grant that to whoever can run it");
}

static enum result judge_xdp_socket(const struct facts *facts, struct finding *finding)
{
	int code = facts->host.xdp_socket_code;
	bool is_entitled = facts->host.own_capabilities & CAPABILITY(CAP_NET_RAW);

	if (!code)
		return conclude(finding, RESULT_OK, "a socket opens");
	if (code == -EPERM && !is_entitled)
		return conclude(finding, RESULT_UNSEEN,
				"a socket can be tried only with CAP_NET_RAW");
	return conclude(finding, RESULT_FAILED, "no socket opens (%s); %s", strerror(-code),
			code == -EAFNOSUPPORT ? "boot a kernel with CONFIG_XDP_SOCKETS, or add "
						"AF_XDP to the unit's RestrictAddressFamilies"
					      : "have the sandbox allow AF_XDP");
}

static enum result judge_xdp_program(const struct facts *facts, struct finding *finding)
{
	int code = facts->host.xdp_program_code;
	uint64_t missing = missing_from(facts->host.own_capabilities) & ~CAPABILITY(CAP_NET_RAW);

	if (!code)
		return conclude(finding, RESULT_OK, "the kernel accepts Yodel's XDP program");
	if (missing)
		return conclude(finding, RESULT_UNSEEN,
				"the XDP program can be tried only with CAP_BPF and CAP_NET_ADMIN");
	return conclude(finding, RESULT_FAILED, "the kernel refuses the XDP program (%s); %s",
			strerror(-code),
			code == -EPERM ? "run outside any user namespace, and allow bpf(2)"
				       : "boot Linux 6.1 or later, with CONFIG_XDP_SOCKETS");
}

static enum result judge_memlock(const struct facts *facts, uint64_t queue_bytes,
				 struct finding *finding)
{
	const struct host_facts *host = &facts->host;
	uint64_t wanted = queue_bytes * (facts_have_link(facts) ? facts->link.queues : 1);

	if (host->daemon_capabilities & CAPABILITY(CAP_IPC_LOCK) || host->memlock_bytes >= wanted)
		return conclude(finding, RESULT_OK, "yodeld may lock %s for the queues",
				units_size_text(wanted).text);
	prescribe_limit(host, "-l unlimited", "--memlock=unlimited", finding);
	return conclude(finding, RESULT_FAILED,
			"the queues lock %s, and only %s may be locked; raise that (LimitMEMLOCK "
			"under systemd), or give yodeld CAP_IPC_LOCK",
			units_size_text(wanted).text, units_size_text(host->memlock_bytes).text);
}

static enum result judge_xdp_memlock(const struct facts *facts, struct finding *finding)
{
	const struct link_facts *link = &facts->link;
	const struct xsk_interface interface = {
		.mtu = link->mtu,
		.must_copy = strcmp(link->driver, "veth") == 0 ||
			     link_xdp_support(link) == XDP_GENERIC_ONLY,
	};

	return judge_memlock(facts, xsk_queue_locked_bytes(&interface), finding);
}

static enum result judge_dpdk_memlock(const struct facts *facts, struct finding *finding)
{
	return judge_memlock(facts, DPDK_QUEUE_BYTES, finding);
}

static enum result judge_dpdk_module(const struct facts *facts, struct finding *finding)
{
	const struct probe *module = &facts->host.dpdk_module;

	if (!module->code)
		return conclude(finding, RESULT_OK, "it loads, with DPDK's libraries");
	prescribe(finding, "deploy/install-deps.sh dpdk && make");
	return conclude(finding, RESULT_FAILED, "%.300s; build it in Yodel's source folder",
			module->error.text);
}

static enum result judge_firewall(const struct facts *facts, struct finding *finding)
{
	const struct firewall_facts *firewall = &facts->host.firewall;

	if (*firewall->chain)
		return conclude(finding, RESULT_WARNING,
				"bypassed datagrams skip %s; repeat its rules for UDP listeners "
				"with 'yodelctl filter', or upstream",
				firewall->chain);
	if (firewall->code)
		return conclude(finding, RESULT_UNSEEN,
				"its rules cannot be read (%s); bypassed datagrams would skip them",
				strerror(-firewall->code));
	return conclude(finding, RESULT_OK, "no rule filters what comes in, so none is skipped");
}

const struct check host_checks[] = {
	{ "io-uring", FOR(URING), NULL, judge_uring, false },
	{ "epoll", FOR(EPOLL), NULL, judge_epoll, false },
	{ "busy-poll", FOR_SOCKETS, NULL, judge_busy_poll, true },
	{ "open-files", FOR_ALL, NULL, judge_open_files, true },
	{ "capabilities", FOR_AF_XDP, NULL, judge_capabilities, false },
	{ "af-xdp", FOR_AF_XDP, NULL, judge_xdp_socket, false },
	{ "bpf", FOR_AF_XDP, NULL, judge_xdp_program, false },
	{ "xdp-memlock", FOR(XDP), NULL, judge_xdp_memlock, false },
	{ "dpdk-memlock", FOR(DPDK), NULL, judge_dpdk_memlock, false },
	{ "dpdk-module", FOR(DPDK) | FOR(DPDK_PCI), NULL, judge_dpdk_module, false },
	{ "firewall", FOR_BYPASS, NULL, judge_firewall, true },
	{ 0 },
};
