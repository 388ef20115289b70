#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>

#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nfnetlink.h>

#include "control/doctor/gather.h"
#include "control/doctor/modules.h"
#include "control/nic/netlink.h"

static const struct nlattr *field(const struct nlmsghdr *chain, uint16_t type)
{
	return netlink_find(chain, sizeof(struct nfgenmsg), type);
}

static bool sees_arrivals(const struct nlmsghdr *chain)
{
	const struct nfgenmsg *header = mnl_nlmsg_get_payload(chain);
	const struct nlattr *number =
		netlink_find_nested(field(chain, NFTA_CHAIN_HOOK), NFTA_HOOK_HOOKNUM);
	uint32_t hook = ntohl(netlink_u32(number));

	if (!number || header->nfgen_family == NFPROTO_ARP)
		return false;
	if (header->nfgen_family == NFPROTO_NETDEV)
		return hook == NF_NETDEV_INGRESS;
	return hook == NF_INET_PRE_ROUTING || hook == NF_INET_LOCAL_IN || hook == NF_INET_INGRESS;
}

/* Nothing can jump to a base chain, so its users are its rules. */
static bool can_drop(const struct nlmsghdr *chain)
{
	return strcmp(netlink_text(field(chain, NFTA_CHAIN_TYPE)), "filter") == 0 &&
	       (netlink_u32(field(chain, NFTA_CHAIN_USE)) ||
		ntohl(netlink_u32(field(chain, NFTA_CHAIN_POLICY))) == NF_DROP);
}

static int note_chain(const struct nlmsghdr *chain, void *context)
{
	struct firewall_facts *firewall = context;

	if (!*firewall->chain && sees_arrivals(chain) && can_drop(chain))
		snprintf(firewall->chain, sizeof(firewall->chain),
			 "the chain %.60s of the table %.60s",
			 netlink_text(field(chain, NFTA_CHAIN_NAME)),
			 netlink_text(field(chain, NFTA_CHAIN_TABLE)));
	return 0;
}

static int read_nftables(struct firewall_facts *firewall)
{
	struct netlink netlink = { 0 };
	int result;

	/* To ask would load it, and it can have no rules yet. */
	if (module_is_waiting("nf_tables"))
		return 0;
	netlink.socket = mnl_socket_open2(NETLINK_NETFILTER, SOCK_CLOEXEC);
	if (!netlink.socket)
		return errno == EPROTONOSUPPORT ? 0 : -errno;
	result = netlink_dump(&netlink, NFNL_SUBSYS_NFTABLES << 8 | NFT_MSG_GETCHAIN,
			      sizeof(struct nfgenmsg), note_chain, firewall);
	netlink_close(&netlink);
	return result;
}

/* The old iptables lists only the tables that are in use. */
static int read_legacy(const char *path, struct firewall_facts *firewall)
{
	FILE *tables = fopen(path, "re");
	char name[32];

	if (!tables)
		return errno == ENOENT ? 0 : -errno;
	while (fscanf(tables, "%31s", name) == 1)
		if (strcmp(name, "filter") == 0)
			snprintf(firewall->chain, sizeof(firewall->chain),
				 "the filter table of iptables-legacy");
	fclose(tables);
	return 0;
}

void gather_firewall(struct firewall_facts *firewall)
{
	firewall->code = read_nftables(firewall);
	if (!firewall->code)
		firewall->code = read_legacy("/proc/net/ip_tables_names", firewall);
	if (!firewall->code)
		firewall->code = read_legacy("/proc/net/ip6_tables_names", firewall);
}
