#include <errno.h>
#include <linux/if_vlan.h>
#include <string.h>

#include "control/nic/patience.h"
#include "control/nic/replay_state.h"
#include "control/nic/sysctls.h"

#define CARRIED_FLAGS (IFF_UP | IFF_NOARP | IFF_PROMISC | IFF_ALLMULTI)

static const struct nlattr *attribute_of(const struct nlmsghdr *link, uint16_t type)
{
	return netlink_find(link, sizeof(struct ifinfomsg), type);
}

static const char *name_of(const struct nlmsghdr *link)
{
	return netlink_text(attribute_of(link, IFLA_IFNAME));
}

static void begin(struct replay *replay, uint16_t type, uint16_t flags, struct ifinfomsg info)
{
	netlink_begin(&replay->request, type, flags, &info, sizeof(info));
}

static void put_copy(struct replay *replay, const struct nlattr *attribute)
{
	if (attribute)
		mnl_attr_put(&replay->request.header, attribute->nla_type,
			     mnl_attr_get_payload_len(attribute), mnl_attr_get_payload(attribute));
}

static int send_request(struct replay *replay)
{
	return netlink_ask(replay->netlink, &replay->request.header, NULL, NULL);
}

static void check(struct replay *replay, int result, const char *what, const struct nlmsghdr *link)
{
	if (result)
		replay_fail(replay, result, "the %s of %s: %s", what, name_of(link),
			    replay->netlink->reason);
}

static int set_attribute(struct replay *replay, int index, const struct nlattr *attribute)
{
	begin(replay, RTM_SETLINK, 0, (struct ifinfomsg){ .ifi_index = index });
	put_copy(replay, attribute);
	return send_request(replay);
}

static int set_flags(struct replay *replay, int index, unsigned flags, unsigned mask)
{
	begin(replay, RTM_SETLINK, 0,
	      (struct ifinfomsg){ .ifi_index = index, .ifi_flags = flags, .ifi_change = mask });
	return send_request(replay);
}

/* A dying daemon's exception interface keeps the name for a moment. */
static void take_name(struct replay *replay, int index, const struct nlmsghdr *link)
{
	uint64_t deadline_ns = patience_begin();
	int result;

	do
		result = set_attribute(replay, index, attribute_of(link, IFLA_IFNAME));
	while (result == -EEXIST && patience_lasts(deadline_ns));
	check(replay, result, "name", link);
}

static void add_other_names(struct replay *replay, int index, const struct nlmsghdr *link)
{
	const struct nlattr *names = attribute_of(link, IFLA_PROP_LIST), *name;

	if (!names)
		return;
	mnl_attr_for_each_nested (name, names) {
		struct nlattr *nest;
		int result;

		begin(replay, RTM_NEWLINKPROP, 0, (struct ifinfomsg){ .ifi_index = index });
		nest = mnl_attr_nest_start(&replay->request.header, IFLA_PROP_LIST);
		put_copy(replay, name);
		mnl_attr_nest_end(&replay->request.header, nest);
		result = send_request(replay);
		check(replay, result == -EEXIST ? 0 : result, "alternative name", link);
	}
}

static void write_sysctls(struct replay *replay, int index, const struct nlmsghdr *link)
{
	char name[IF_NAMESIZE] = "";
	struct error error;
	int result;

	if_indextoname((unsigned)index, name);
	result = sysctls_write(name, json_object_get(replay->snapshot->sysctls, name_of(link)),
			       &error);
	if (result)
		replay_fail(replay, result, "%s", error.text);
}

/* One request for each, so that a refusal costs only that one. The link comes up last, since its
 * MAC and sysctls decide which IPv6 addresses the kernel then makes. */
static void configure(struct replay *replay, int index, const struct nlmsghdr *link)
{
	static const struct {
		uint16_t type;
		const char *name;
	} carried[] = { { IFLA_MTU, "MTU" },
			{ IFLA_TXQLEN, "queue length" },
			{ IFLA_GROUP, "group" },
			{ IFLA_IFALIAS, "alias" } };
	const struct ifinfomsg *info = mnl_nlmsg_get_payload(link);

	for (size_t i = 0; i < ARRAY_SIZE(carried); i++)
		check(replay, set_attribute(replay, index, attribute_of(link, carried[i].type)),
		      carried[i].name, link);
	add_other_names(replay, index, link);
	write_sysctls(replay, index, link);
	check(replay, set_flags(replay, index, info->ifi_flags, CARRIED_FLAGS), "state", link);
	replay->indexes[replay->link_count].old = (unsigned)info->ifi_index;
	replay->indexes[replay->link_count++].new = (unsigned)index;
}

static int compare_mac(const struct nlmsghdr *present, void *wanted)
{
	const struct nlattr *mac = attribute_of(present, IFLA_ADDRESS);
	const struct link_identity *identity = wanted;

	return mac && memcmp(mnl_attr_get_payload(mac), identity->mac, ETH_ALEN) == 0 ? 0 : -ESRCH;
}

/* Some drivers refuse to set a MAC, even to what it is. */
static bool has_right_mac(struct replay *replay, int index)
{
	struct link_identity identity = snapshot_identity(replay->snapshot);

	begin(replay, RTM_GETLINK, 0, (struct ifinfomsg){ .ifi_index = index });
	return netlink_ask(replay->netlink, &replay->request.header, compare_mac, &identity) == 0;
}

/* A link must be down for these. One that has them already is left up, and keeps its routes. */
static void take_identity(struct replay *replay, int index, const struct nlmsghdr *link)
{
	bool needs_name = if_nametoindex(name_of(link)) != (unsigned)index;
	bool needs_mac = !has_right_mac(replay, index);

	if (needs_name || needs_mac)
		check(replay, set_flags(replay, index, 0, IFF_UP), "state", link);
	if (needs_name)
		take_name(replay, index, link);
	if (needs_mac)
		check(replay, set_attribute(replay, index, attribute_of(link, IFLA_ADDRESS)), "MAC",
		      link);
}

/* The kernel reports a VLAN's flags with a mask of all ones, which it refuses in a request. A new
 * VLAN starts with only REORDER_HDR set. */
static void narrow_vlan_mask(struct replay *replay)
{
	const struct nlattr *info = attribute_of(&replay->request.header, IFLA_LINKINFO);
	const struct nlattr *attribute =
		netlink_find_nested(netlink_find_nested(info, IFLA_INFO_DATA), IFLA_VLAN_FLAGS);
	struct ifla_vlan_flags *flags;

	if (!attribute || mnl_attr_get_payload_len(attribute) < sizeof(*flags))
		return;
	flags = mnl_attr_get_payload(attribute);
	flags->mask = flags->flags | VLAN_FLAG_REORDER_HDR;
}

static void add_vlan(struct replay *replay, const struct nlmsghdr *link)
{
	int result;

	begin(replay, RTM_NEWLINK, NLM_F_CREATE | NLM_F_EXCL, (struct ifinfomsg){ 0 });
	mnl_attr_put_u32(&replay->request.header, IFLA_LINK,
			 replay_index(replay, netlink_u32(attribute_of(link, IFLA_LINK))));
	put_copy(replay, attribute_of(link, IFLA_IFNAME));
	put_copy(replay, attribute_of(link, IFLA_ADDRESS));
	put_copy(replay, attribute_of(link, IFLA_LINKINFO));
	narrow_vlan_mask(replay);
	result = send_request(replay);
	if (result && result != -EEXIST)
		check(replay, result, "VLAN", link);
	else
		configure(replay, (int)if_nametoindex(name_of(link)), link);
}

void replay_links(struct replay *replay, unsigned ifindex)
{
	const struct snapshot *snapshot = replay->snapshot;

	take_identity(replay, (int)ifindex, snapshot->messages[0]);
	configure(replay, (int)ifindex, snapshot->messages[0]);
	for (unsigned i = 1; i < MIN(snapshot->count, STACK_LINKS_MAX); i++)
		if (snapshot->messages[i]->nlmsg_type == RTM_NEWLINK)
			add_vlan(replay, snapshot->messages[i]);
}
