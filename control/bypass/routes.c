#include "control/bypass/routes.h"

#include <errno.h>
#include <linux/fib_rules.h>
#include <linux/icmpv6.h>

#include "control/bypass/tables.h"

/* The states in which the kernel itself sends to the MAC that it has. */
#define NUD_USABLE (NUD_PERMANENT | NUD_NOARP | NUD_REACHABLE | NUD_STALE | NUD_DELAY | NUD_PROBE)

#define MAPPED_BITS (IP_V4_OFFSET * 8)

struct reading {
	struct routes *routes;
	const struct links *links;
};

static struct prefix read_prefix(const struct nlattr *ip, unsigned len, bool is_v4)
{
	struct prefix prefix = { .ip = ip_of_attribute(ip), .bits = len };

	if (is_v4) {
		prefix.ip = ip_from_v4(prefix.ip.bytes + IP_V4_OFFSET);
		prefix.bits += MAPPED_BITS;
	}
	return prefix;
}

static int add_rule(struct routes *routes, const struct route_rule *rule)
{
	struct route_rule *rules;

	if (routes->rule_count == ROUTES_MAX)
		return -E2BIG;
	rules = grow_array(routes->rules, routes->rule_count, sizeof(*rules));
	if (!rules)
		return -ENOMEM;
	routes->rules = rules;
	rules[routes->rule_count++] = *rule;
	return 0;
}

static const struct nlattr *rule_attribute(const struct nlmsghdr *message, uint16_t type)
{
	return netlink_find(message, sizeof(struct fib_rule_hdr), type);
}

/* Our sockets have no mark and are bound to no device, and what is sent here "came in" by lo. */
static bool is_for_other_traffic(const struct nlmsghdr *message)
{
	const char *input = netlink_text(rule_attribute(message, FRA_IIFNAME));

	return (*input && strcmp(input, "lo") != 0) || rule_attribute(message, FRA_OIFNAME) ||
	       netlink_u32(rule_attribute(message, FRA_FWMARK)) &
		       netlink_u32(rule_attribute(message, FRA_FWMASK));
}

/* Such as ports, users and VRFs, and whatever a later kernel adds. */
static bool has_unknown_selector(const struct nlmsghdr *message)
{
	const uint64_t known = 1 << FRA_DST | 1 << FRA_SRC | 1 << FRA_IIFNAME | 1 << FRA_PRIORITY |
			       1 << FRA_FWMARK | 1 << FRA_FWMASK | 1 << FRA_FLOW | 1 << FRA_TABLE |
			       1 << FRA_SUPPRESS_PREFIXLEN | 1 << FRA_PAD | 1 << FRA_PROTOCOL;
	const struct nlattr *attribute;

	mnl_attr_for_each (attribute, message, sizeof(struct fib_rule_hdr)) {
		uint16_t type = mnl_attr_get_type(attribute);

		if (type >= 64 || !(known >> type & 1))
			return true;
	}
	return false;
}

static int take_rule(const struct nlmsghdr *message, void *context)
{
	const struct fib_rule_hdr *info = mnl_nlmsg_get_payload(message);
	const struct nlattr *suppressed = rule_attribute(message, FRA_SUPPRESS_PREFIXLEN);
	bool is_v4 = info->family == AF_INET;
	struct route_rule rule = { .is_v4 = is_v4, .is_opaque = true };

	if (!family_is_ip(info->family))
		return 0;
	if (info->flags & FIB_RULE_INVERT)
		return add_rule(context, &rule);
	if (is_for_other_traffic(message))
		return 0;
	rule.is_opaque =
		info->action != FR_ACT_TO_TBL || info->tos || has_unknown_selector(message);
	rule.from = read_prefix(rule_attribute(message, FRA_SRC), info->src_len, is_v4);
	rule.to = read_prefix(rule_attribute(message, FRA_DST), info->dst_len, is_v4);
	rule.table = netlink_u32(rule_attribute(message, FRA_TABLE));
	if (suppressed && netlink_u32(suppressed) != UINT32_MAX)
		rule.bits_min = netlink_u32(suppressed) + 1 + (is_v4 ? MAPPED_BITS : 0);
	return add_rule(context, &rule);
}

/* A kernel that was built without policy routing has no rules, and acts on these. */
static int add_implied_rules(struct routes *routes, bool is_v4)
{
	for (unsigned i = 0; i < routes->rule_count; i++)
		if (routes->rules[i].is_v4 == is_v4)
			return 0;
	return add_rule(routes, &(struct route_rule){ .is_v4 = is_v4, .table = RT_TABLE_LOCAL })
		       ?: add_rule(routes,
				   &(struct route_rule){ .is_v4 = is_v4, .table = RT_TABLE_MAIN });
}

static int read_rules(struct routes *routes, struct netlink *netlink)
{
	int result =
		netlink_dump(netlink, RTM_GETRULE, sizeof(struct fib_rule_hdr), take_rule, routes);

	if (result && result != -EOPNOTSUPP)
		return result;
	return add_implied_rules(routes, true) ?: add_implied_rules(routes, false);
}

static int add_route(struct routes *routes, const struct route *route)
{
	struct route *all;

	if (routes->route_count == ROUTES_MAX)
		return -E2BIG;
	all = grow_array(routes->routes, routes->route_count, sizeof(*all));
	if (!all)
		return -ENOMEM;
	routes->routes = all;
	all[routes->route_count++] = *route;
	return 0;
}

static int take_path_attribute(const struct nlattr *attribute, void *context)
{
	const struct rtvia *via = mnl_attr_get_payload(attribute);
	struct route *path = context;

	switch (mnl_attr_get_type(attribute)) {
	case RTA_GATEWAY:
		path->has_gateway = true;
		path->gateway = ip_of_attribute(attribute);
		break;
	case RTA_VIA: /* an IPv6 gateway for IPv4 */
		path->has_gateway = true;
		path->gateway = ip_of_payload(via->rtvia_addr,
					      mnl_attr_get_payload_len(attribute) - sizeof(*via));
		break;
	case RTA_ENCAP:
		path->ifindex = 0;
		break;
	default:
		break;
	}
	return MNL_CB_OK;
}

static int add_paths(struct routes *routes, const struct route *route, const struct nlattr *paths)
{
	const struct rtnexthop *hop = mnl_attr_get_payload(paths);
	int left = mnl_attr_get_payload_len(paths), result = 0;
	unsigned first = routes->route_count;

	for (; !result && left >= (int)sizeof(*hop) && RTNH_OK(hop, left);
	     left -= RTNH_ALIGN(hop->rtnh_len), hop = RTNH_NEXT(hop)) {
		struct route path = *route;

		path.ifindex = (unsigned)hop->rtnh_ifindex;
		mnl_attr_parse_payload(hop + 1, hop->rtnh_len - sizeof(*hop), take_path_attribute,
				       &path);
		if (!(hop->rtnh_flags & RTNH_F_DEAD))
			result = add_route(routes, &path);
	}
	if (routes->route_count > first)
		routes->routes[first].path_count = routes->route_count - first;
	return result;
}

static const struct nlattr *route_attribute(const struct nlmsghdr *message, uint16_t type)
{
	return netlink_find(message, sizeof(struct rtmsg), type);
}

/* By metric, and then by the preference that an IPv6 router advertised. */
static uint64_t read_rank(const struct nlmsghdr *message)
{
	static const uint8_t ranks[4] = { [ICMPV6_ROUTER_PREF_HIGH] = 0,
					  [ICMPV6_ROUTER_PREF_MEDIUM] = 1,
					  [ICMPV6_ROUTER_PREF_INVALID] = 1,
					  [ICMPV6_ROUTER_PREF_LOW] = 2 };
	const struct nlattr *preference = route_attribute(message, RTA_PREF);

	return (uint64_t)netlink_u32(route_attribute(message, RTA_PRIORITY)) << 2 |
	       (preference ? ranks[mnl_attr_get_u8(preference) & 3] : 0);
}

/* All but where it leads. */
static struct route read_destination(const struct nlmsghdr *message, const struct rtmsg *info)
{
	const struct nlattr *metrics = route_attribute(message, RTA_METRICS);
	bool is_v4 = info->rtm_family == AF_INET;

	return (struct route){
		.table = netlink_u32(route_attribute(message, RTA_TABLE)),
		.is_v4 = is_v4,
		.to = read_prefix(route_attribute(message, RTA_DST), info->rtm_dst_len, is_v4),
		/* One that also depends on the source may apply before any other. */
		.rank = info->rtm_src_len ? 0 : read_rank(message),
		.is_throw = info->rtm_type == RTN_THROW,
		.path_count = 1,
		.mtu = netlink_u32(netlink_find_nested(metrics, RTAX_MTU)),
	};
}

static int take_route(const struct nlmsghdr *message, void *context)
{
	const struct rtmsg *info = mnl_nlmsg_get_payload(message);
	const struct nlattr *paths = route_attribute(message, RTA_MULTIPATH);
	struct route route = read_destination(message, info);

	if (!family_is_ip(info->rtm_family) || info->rtm_tos || info->rtm_flags & RTNH_F_DEAD)
		return 0;
	if (info->rtm_flags & RTM_F_CLONED) {
		route.table = TABLE_PATH_MTUS;
		route.rank = route.mtu;
		return route.mtu ? add_route(context, &route) : 0;
	}
	if (info->rtm_type != RTN_UNICAST || info->rtm_src_len)
		return add_route(context, &route);
	if (paths)
		return add_paths(context, &route, paths);
	route.ifindex = netlink_u32(route_attribute(message, RTA_OIF));
	mnl_attr_parse(message, sizeof(*info), take_path_attribute, &route);
	return add_route(context, &route);
}

static int take_neighbour(const struct nlmsghdr *message, void *context)
{
	const struct reading *reading = context;
	const struct ndmsg *info = mnl_nlmsg_get_payload(message);
	const struct link *link = links_find(reading->links, (unsigned)info->ndm_ifindex);
	const uint8_t *mac = mac_of_attribute(netlink_find(message, sizeof(*info), NDA_LLADDR));
	struct routes *routes = reading->routes;
	struct neighbour *all;

	if (!link || !mac || !family_is_ip(info->ndm_family) || !(info->ndm_state & NUD_USABLE) ||
	    routes->neighbour_count == ROUTES_MAX)
		return 0;
	all = grow_array(routes->neighbours, routes->neighbour_count, sizeof(*all));
	if (!all)
		return -ENOMEM;
	routes->neighbours = all;
	all[routes->neighbour_count] = (struct neighbour){
		.ifindex = link->ifindex,
		.ip = ip_of_attribute(netlink_find(message, sizeof(*info), NDA_DST)),
		.vlan = link->vlan,
		.ipv4_mtu = link->ipv4_mtu,
		.ipv6_mtu = link->ipv6_mtu,
		/* Asking for a check would take it from the routing daemon that learnt it. */
		.is_stale = info->ndm_state & NUD_STALE && !(info->ndm_flags & NTF_EXT_LEARNED),
	};
	memcpy(all[routes->neighbour_count++].mac, mac, ETH_ALEN);
	return 0;
}

int routes_read(struct routes *routes, struct netlink *netlink, const struct links *links)
{
	struct reading reading = { routes, links };
	int result = read_rules(routes, netlink);

	if (!result)
		result = netlink_dump(netlink, RTM_GETROUTE, sizeof(struct rtmsg), take_route,
				      routes);
	if (!result)
		result = netlink_dump(netlink, RTM_GETNEIGH, sizeof(struct ndmsg), take_neighbour,
				      &reading);
	if (!result)
		result = routes_sort(routes);
	if (result)
		routes_clear(routes);
	return result;
}

int routes_have_checked(struct netlink *netlink, const struct neighbour *neighbour)
{
	bool is_v4 = ip_is_v4(&neighbour->ip);
	size_t offset = is_v4 ? IP_V4_OFFSET : 0;
	const struct ndmsg info = { .ndm_family = is_v4 ? AF_INET : AF_INET6,
				    .ndm_ifindex = (int)neighbour->ifindex,
				    .ndm_flags = NTF_USE };
	union netlink_request request;
	struct nlmsghdr *header = netlink_begin(&request, RTM_NEWNEIGH, 0, &info, sizeof(info));

	mnl_attr_put(header, NDA_DST, sizeof(neighbour->ip) - offset, neighbour->ip.bytes + offset);
	return netlink_ask(netlink, header, NULL, NULL);
}
