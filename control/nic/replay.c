#include "control/nic/replay.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/address.h"
#include "base/log.h"
#include "control/nic/replay_state.h"

unsigned replay_index(const struct replay *replay, unsigned old)
{
	for (unsigned i = 0; i < replay->link_count; i++)
		if (replay->indexes[i].old == old)
			return replay->indexes[i].new;
	return old;
}

void replay_fail(struct replay *replay, int result, const char *format, ...)
{
	struct error what;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(what.text, sizeof(what.text), format, arguments);
	va_end(arguments);
	error_format(&what, "%s: cannot set %s", snapshot_name(replay->snapshot), what.text);
	log_error("%s", what.text);
	if (!replay->result) {
		replay->result = result;
		*replay->error = what;
	}
}

static struct address_text text_of(uint8_t family, const struct nlattr *ip)
{
	struct address_text text = { "default" };

	if (ip && mnl_attr_get_payload_len(ip) == (family == AF_INET ? 4 : 16))
		inet_ntop(family, mnl_attr_get_payload(ip), text.text, sizeof(text.text));
	return text;
}

/* Turns what the kernel said into a request, and gives its fixed part for changing. */
static void *begin_from(struct replay *replay, const struct nlmsghdr *message, uint16_t flags)
{
	return mnl_nlmsg_get_payload(
		netlink_begin(&replay->request, message->nlmsg_type, NLM_F_CREATE | flags,
			      mnl_nlmsg_get_payload(message), mnl_nlmsg_get_payload_len(message)));
}

static int send_as(struct replay *replay, uint16_t type)
{
	replay->request.header.nlmsg_type = type;
	return netlink_ask(replay->netlink, &replay->request.header, NULL, NULL);
}

/* The value of a 32-bit attribute of the request, or NULL. */
static uint32_t *number_in(struct replay *replay, size_t fixed_size, uint16_t type)
{
	const struct nlattr *attribute = netlink_find(&replay->request.header, fixed_size, type);

	if (!attribute || mnl_attr_validate(attribute, MNL_TYPE_U32))
		return NULL;
	return mnl_attr_get_payload(attribute);
}

/* An IPv6 address would be unusable for a second of duplicate detection, and it was ours a moment
 * ago. The link-local one that the kernel has just made is being checked, so it gives way. */
static int add_ipv6_address(struct replay *replay, struct ifaddrmsg *address)
{
	uint32_t *flags = number_in(replay, sizeof(*address), IFA_FLAGS);
	int result;

	address->ifa_flags |= IFA_F_NODAD;
	if (flags)
		*flags = (*flags | IFA_F_NODAD) & ~(uint32_t)IFA_F_OPTIMISTIC;
	result = send_as(replay, RTM_NEWADDR);
	if (result != -EEXIST || address->ifa_scope != RT_SCOPE_LINK)
		return result;
	replay->request.header.nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK;
	send_as(replay, RTM_DELADDR);
	return send_as(replay, RTM_NEWADDR);
}

static void add_address(struct replay *replay, const struct nlmsghdr *message, uint8_t family)
{
	struct ifaddrmsg *address = begin_from(replay, message, NLM_F_EXCL);
	int result;

	if (address->ifa_family != family)
		return;
	address->ifa_index = replay_index(replay, address->ifa_index);
	result = family == AF_INET6 ? add_ipv6_address(replay, address)
				    : send_as(replay, RTM_NEWADDR);
	if (result && result != -EEXIST)
		replay_fail(
			replay, result, "the address %s/%u: %s",
			text_of(family, netlink_find(message, sizeof(*address), IFA_ADDRESS)).text,
			address->ifa_prefixlen, replay->netlink->reason);
}

static const struct nlattr *route_attribute(const struct nlmsghdr *route, uint16_t type)
{
	return netlink_find(route, sizeof(struct rtmsg), type);
}

/* The other flags report on a hop, and the kernel refuses them in a request. */
static void retarget_route(struct replay *replay, struct rtmsg *route)
{
	const struct nlattr *hops = route_attribute(&replay->request.header, RTA_MULTIPATH);
	uint32_t *exit = number_in(replay, sizeof(*route), RTA_OIF);

	route->rtm_flags &= RTNH_F_ONLINK;
	if (exit)
		*exit = replay_index(replay, *exit);
	if (!hops)
		return;
	for_each_hop (hop, hops) {
		hop->rtnh_flags &= RTNH_F_ONLINK;
		hop->rtnh_ifindex = (int)replay_index(replay, (unsigned)hop->rtnh_ifindex);
	}
}

/* A router's advertisement gives routes that run out. The kernel reports that in clock ticks. */
static void keep_expiry(struct replay *replay, const struct nlmsghdr *message)
{
	const struct nlattr *attribute = route_attribute(message, RTA_CACHEINFO);
	const struct rta_cacheinfo *cache;

	if (!attribute || mnl_attr_get_payload_len(attribute) < sizeof(*cache))
		return;
	cache = mnl_attr_get_payload(attribute);
	if (cache->rta_expires > 0)
		mnl_attr_put_u32(&replay->request.header, RTA_EXPIRES,
				 (uint32_t)(cache->rta_expires / sysconf(_SC_CLK_TCK) + 1));
}

static bool is_our_link(const struct replay *replay, unsigned old)
{
	for (unsigned i = 0; i < replay->link_count; i++)
		if (replay->indexes[i].old == old)
			return true;
	return false;
}

/* IPv4 drops a whole route with one of its hops or its source. IPv6 keeps what is left. */
static bool has_remnant(const struct replay *replay, const struct nlmsghdr *message)
{
	const struct rtmsg *route = mnl_nlmsg_get_payload(message);

	return route->rtm_family == AF_INET6 &&
	       !is_our_link(replay, netlink_u32(route_attribute(message, RTA_OIF)));
}

static void add_route(struct replay *replay, const struct nlmsghdr *message, bool via_gateway)
{
	struct rtmsg *route = begin_from(
		replay, message, has_remnant(replay, message) ? NLM_F_REPLACE : NLM_F_APPEND);
	int result;

	if (via_gateway !=
	    (route_attribute(message, RTA_GATEWAY) || route_attribute(message, RTA_VIA) ||
	     route_attribute(message, RTA_MULTIPATH)))
		return;
	retarget_route(replay, route);
	keep_expiry(replay, message);
	result = send_as(replay, RTM_NEWROUTE);
	if (result && result != -EEXIST)
		replay_fail(replay, result, "the route to %s/%u in table %u: %s",
			    text_of(route->rtm_family, route_attribute(message, RTA_DST)).text,
			    route->rtm_dst_len, netlink_u32(route_attribute(message, RTA_TABLE)),
			    replay->netlink->reason);
}

static void add_neighbour(struct replay *replay, const struct nlmsghdr *message)
{
	struct ndmsg *neighbour = begin_from(replay, message, NLM_F_REPLACE);
	const struct nlattr *ip = netlink_find(message, sizeof(*neighbour), NDA_DST);
	int result;

	neighbour->ndm_ifindex = (int)replay_index(replay, (unsigned)neighbour->ndm_ifindex);
	result = send_as(replay, RTM_NEWNEIGH);
	if (result)
		replay_fail(replay, result, "the neighbour %s: %s",
			    text_of(neighbour->ndm_family, ip).text, replay->netlink->reason);
}

/* The order of addresses breaks ties in the choice of a source, and IPv6 lists the newest first. */
static void add_addresses(struct replay *replay)
{
	struct nlmsghdr *const *messages = replay->snapshot->messages;

	for (unsigned i = 0; i < replay->snapshot->count; i++)
		if (messages[i]->nlmsg_type == RTM_NEWADDR)
			add_address(replay, messages[i], AF_INET);
	for (unsigned i = replay->snapshot->count; i-- > 0;)
		if (messages[i]->nlmsg_type == RTM_NEWADDR)
			add_address(replay, messages[i], AF_INET6);
}

/* A gateway needs a route of its own first. */
static void add_paths(struct replay *replay)
{
	struct nlmsghdr *const *messages = replay->snapshot->messages;

	for (unsigned i = 0; i < replay->snapshot->count; i++)
		if (messages[i]->nlmsg_type == RTM_NEWROUTE)
			add_route(replay, messages[i], false);
		else if (messages[i]->nlmsg_type == RTM_NEWNEIGH)
			add_neighbour(replay, messages[i]);
	for (unsigned i = 0; i < replay->snapshot->count; i++)
		if (messages[i]->nlmsg_type == RTM_NEWROUTE)
			add_route(replay, messages[i], true);
}

int replay_snapshot(struct netlink *netlink, const struct snapshot *snapshot, unsigned ifindex,
		    struct error *error)
{
	struct replay replay = { .netlink = netlink, .snapshot = snapshot, .error = error };

	replay_links(&replay, ifindex);
	add_addresses(&replay);
	add_paths(&replay);
	return replay.result;
}
