/* What a kernel interface needs, mostly for AF_XDP. */
#include <linux/capability.h>

#include "control/doctor/check.h"
#include "dpdk/dpdk.h"
#include "packet/packet_port.h"

#define OWN_PROGRAM_PREFIX "yodel_"

static bool is_kind(const struct link_facts *link, const char *kind)
{
	return strcmp(link->kind, kind) == 0;
}

static bool is_ethernet(const struct facts *facts)
{
	return facts->link.is_ethernet;
}

static enum result judge_interface(const struct facts *facts, struct finding *finding)
{
	const struct link_facts *link = &facts->link;
	const struct nic_device *device = &facts->pci.device;

	if (!facts_have_link(facts) && !facts_have_device(facts))
		return RESULT_NONE;
	if (!facts_have_link(facts))
		return conclude(finding, RESULT_FAILED, "%s has no interface; %s",
				device->address.text,
				strcmp(device->driver, VFIO_DRIVER) == 0
					? "if a yodeld that has died took it, run 'yodelctl nic "
					  "release', and else bind it to its kernel driver"
					: "bind it to its kernel driver, in this namespace");
	if (!link->is_ethernet)
		return conclude(finding, RESULT_FAILED,
				"%s is not an Ethernet interface; name a NIC or a veth",
				link->name);
	if (is_kind(link, "vlan"))
		return conclude(
			finding, RESULT_WARNING,
			"%s is a VLAN; set bypass.interface to its parent, %s, which serves "
			"the VLAN's addresses too",
			link->name, *link->lower ? link->lower : "in another namespace");
	return conclude(finding, RESULT_OK, "%s, with %s", link->name, link->driver);
}

static enum result judge_bond(const struct facts *facts, struct finding *finding)
{
	const struct link_facts *link = &facts->link;

	if (is_kind(link, "bond")) {
		if (*link->lower)
			prescribe(finding, "ip link set dev %s nomaster",
				  shell_word(link->lower).text);
		return conclude(finding, RESULT_FAILED,
				"AF_XDP cannot receive from a bond; take a member out of %s, and "
				"use that",
				link->name);
	}
	if (!*link->master)
		return conclude(finding, RESULT_OK, "it is in no bond or bridge");
	prescribe(finding, "ip link set dev %s nomaster", shell_word(link->name).text);
	return conclude(finding, RESULT_WARNING,
			"%s belongs to %s, whose addresses a bypass on it does not serve; take it "
			"out, if %s can do without it",
			link->name, link->master, link->master);
}

static enum result judge_state(const struct facts *facts, struct finding *finding)
{
	const struct link_facts *link = &facts->link;

	if (!link->is_up) {
		prescribe(finding, "ip link set dev %s up", shell_word(link->name).text);
		return conclude(finding, RESULT_FAILED, "%s is down", link->name);
	}
	if (!link->has_carrier)
		return conclude(finding, RESULT_WARNING,
				"%s has no carrier; check the cable and the other end", link->name);
	return conclude(finding, RESULT_OK, "it is up");
}

static enum result judge_address(const struct facts *facts, struct finding *finding)
{
	if (facts->link.has_address)
		return conclude(finding, RESULT_OK, "it has one for listeners");
	return conclude(finding, RESULT_WARNING,
			"%s has none; unless a VLAN on it has, give it one, as in 'ip address add "
			"192.0.2.1/24 dev %s'",
			facts->link.name, shell_word(facts->link.name).text);
}

static enum result judge_mtu(const struct facts *facts, struct finding *finding)
{
	const struct link_facts *link = &facts->link;

	if (link->mtu <= QUEUE_MTU_MAX)
		return conclude(finding, RESULT_OK, "%u", link->mtu);
	prescribe(finding, "ip link set dev %s mtu 1500", shell_word(link->name).text);
	return conclude(finding, RESULT_FAILED, "%u is above the %u that AF_XDP frames hold%s",
			link->mtu, QUEUE_MTU_MAX,
			is_kind(link, "veth") ? "; lower its peer's too" : "");
}

enum xdp_support link_xdp_support(const struct link_facts *link)
{
	return link->xdp != XDP_UNKNOWN ? link->xdp : driver_find(link->driver)->xdp;
}

static const char *source_of(const struct link_facts *link)
{
	return link->xdp != XDP_UNKNOWN ? "says the kernel" : "by Yodel's table of drivers";
}

static enum result judge_native(const struct facts *facts, struct finding *finding)
{
	const struct link_facts *link = &facts->link;

	switch (link_xdp_support(link)) {
	case XDP_UNKNOWN:
		return conclude(finding, RESULT_UNSEEN,
				"this kernel does not say, and %s is not in Yodel's table of "
				"drivers; 'yodelctl status' shows it once yodeld runs",
				link->driver);
	case XDP_GENERIC_ONLY:
		return conclude(finding, RESULT_WARNING,
				"%s has none, %s, and generic XDP is little faster than sockets",
				link->driver, source_of(link));
	case XDP_NO_REDIRECT:
		return conclude(finding, RESULT_FAILED,
				"%s has XDP but cannot redirect to a socket, %s; use DPDK through "
				"vfio-pci, or another NIC",
				link->driver, source_of(link));
	default:
		return conclude(finding, RESULT_OK, "%s has it, %s", link->driver, source_of(link));
	}
}

static enum result judge_zero_copy(const struct facts *facts, struct finding *finding)
{
	const struct link_facts *link = &facts->link;

	if (link_xdp_support(link) == XDP_NATIVE_ZERO_COPY)
		return conclude(finding, RESULT_OK, "%s has it, %s", link->driver, source_of(link));
	if (link_xdp_support(link) != XDP_NATIVE)
		return RESULT_NONE;
	return conclude(finding, RESULT_WARNING, "%s has none, %s, so each frame is copied once",
			link->driver, source_of(link));
}

static enum result judge_program(const struct facts *facts, struct finding *finding)
{
	const struct link_facts *link = &facts->link;

	if (!link->program_id)
		return conclude(finding, RESULT_OK, "none is attached");
	if (strncmp(link->program_name, OWN_PROGRAM_PREFIX, strlen(OWN_PROGRAM_PREFIX)) == 0)
		return conclude(finding, RESULT_OK, "a running yodeld's is attached");
	if (!*link->program_name && !(facts->host.own_capabilities & CAPABILITY(CAP_SYS_ADMIN)))
		return conclude(finding, RESULT_UNSEEN,
				"one is attached (id %u), and only root can see if it is yodeld's",
				link->program_id);
	prescribe(finding, "ip link set dev %s %s off", shell_word(link->name).text,
		  link->program_is_generic ? "xdpgeneric" : "xdp");
	return conclude(finding, RESULT_FAILED,
			"another is attached (id %u%s%s), which yodeld never replaces; stop what "
			"loaded it, or detach it",
			link->program_id, *link->program_name ? ", " : "", link->program_name);
}

/* The driver keeps the other half for what XDP sends. */
static unsigned most_queues(const struct link_facts *link)
{
	bool is_halved = driver_find(link->driver)->xdp_takes_half_the_queues;

	return MIN(is_halved ? link->queues_max / 2 : link->queues_max, PORT_QUEUES_MAX);
}

static void prescribe_queues(const struct link_facts *link, unsigned count, struct finding *finding)
{
	prescribe(finding, "ethtool -L %s %s %u", shell_word(link->name).text,
		  link->queues_are_combined ? "combined" : "rx", count);
}

static enum result judge_queues(const struct facts *facts, struct finding *finding)
{
	const struct link_facts *link = &facts->link;
	unsigned workers = facts->host.workers, most = most_queues(link);

	if (most && link->queues > most) {
		prescribe_queues(link, MIN(workers, most), finding);
		return conclude(finding, RESULT_FAILED, "it has %u, and XDP works with at most %u",
				link->queues, most);
	}
	if (link->queues >= workers)
		return conclude(finding, RESULT_OK, "%u, and server.workers = auto is %u",
				link->queues, workers);
	if (most <= link->queues)
		return conclude(finding, RESULT_WARNING,
				"it can have only %u for %u workers, and the others would answer "
				"through sockets; set server.workers = %u",
				link->queues, workers, link->queues);
	prescribe_queues(link, MIN(workers, most), finding);
	return conclude(finding, RESULT_WARNING,
			"it has %u for %u workers, and the others would answer through sockets",
			link->queues, workers);
}

static enum result judge_dpdk_queues(const struct facts *facts, struct finding *finding)
{
	if (facts->link.queues <= DPDK_QUEUES_MAX)
		return RESULT_NONE;
	prescribe_queues(&facts->link, MIN(facts->host.workers, DPDK_QUEUES_MAX), finding);
	return conclude(finding, RESULT_FAILED, "it has %u, and DPDK over AF_XDP takes at most %u",
			facts->link.queues, DPDK_QUEUES_MAX);
}

static enum result judge_default_route(const struct facts *facts, struct finding *finding)
{
	if (!facts->link.has_default_route)
		return conclude(finding, RESULT_OK, "it carries none");
	return conclude(finding, RESULT_WARNING,
			"%s carries one, so it may be the way in to this host; DPDK takes it only "
			"with 'yodelctl mode dpdk --force' or dpdk.force",
			facts->link.name);
}

static enum result judge_move(const struct facts *facts, struct finding *finding)
{
	if (!facts_have_device(facts))
		return RESULT_NONE;
	if (facts->link.move.code)
		return conclude(finding, RESULT_FAILED, "%s", facts->link.move.error.text);
	return conclude(finding, RESULT_OK, "nothing on it would be lost when DPDK takes it");
}

const struct check link_checks[] = {
	{ "interface", FOR_AF_XDP, NULL, judge_interface, false },
	{ "bond", FOR_AF_XDP, is_ethernet, judge_bond, false },
	{ "link", FOR_AF_XDP, is_ethernet, judge_state, false },
	{ "address", FOR_BYPASS, is_ethernet, judge_address, true },
	{ "mtu", FOR_AF_XDP, is_ethernet, judge_mtu, false },
	{ "native-xdp", FOR_AF_XDP, is_ethernet, judge_native, true },
	{ "zero-copy", FOR_AF_XDP, is_ethernet, judge_zero_copy, true },
	{ "xdp-program", FOR_AF_XDP, is_ethernet, judge_program, false },
	{ "queues", FOR_AF_XDP, is_ethernet, judge_queues, false },
	{ "dpdk-queues", FOR(DPDK), is_ethernet, judge_dpdk_queues, false },
	{ "default-route", FOR(DPDK_PCI), is_ethernet, judge_default_route, true },
	{ "movable", FOR(DPDK_PCI), is_ethernet, judge_move, false },
	{ 0 },
};
