#include "packet/routes.h"

#include <errno.h>
#include <stdlib.h>

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Within a table and family, the longest prefixes come first. */
static int compare_groups(const struct route *a, const struct route *b)
{
	if (a->table != b->table)
		return COMPARE(a->table, b->table);
	return COMPARE(a->is_v4, b->is_v4) ?: COMPARE(b->to.bits, a->to.bits);
}

static int compare_routes(const void *left, const void *right)
{
	const struct route *a = left, *b = right;
	int order = compare_groups(a, b) ?: memcmp(&a->to.ip, &b->to.ip, sizeof(a->to.ip));

	if (order)
		return order;
	return COMPARE(a->rank, b->rank) ?: COMPARE(a->position, b->position);
}

static int compare_neighbours(const void *left, const void *right)
{
	const struct neighbour *a = left, *b = right;

	return COMPARE(a->ifindex, b->ifindex) ?: memcmp(&a->ip, &b->ip, sizeof(a->ip));
}

static int group_routes(struct routes *self)
{
	struct route_group *group = NULL;

	self->groups = calloc(self->route_count, sizeof(*self->groups));
	if (!self->groups)
		return -ENOMEM;
	for (unsigned i = 0; i < self->route_count; i++) {
		if (!group || compare_groups(group->first, &self->routes[i])) {
			group = &self->groups[self->group_count++];
			group->first = &self->routes[i];
		}
		group->count++;
	}
	return 0;
}

int routes_sort(struct routes *routes)
{
	if (routes->neighbour_count)
		qsort(routes->neighbours, routes->neighbour_count, sizeof(struct neighbour),
		      compare_neighbours);
	if (!routes->route_count)
		return 0;
	for (unsigned i = 0; i < routes->route_count; i++)
		routes->routes[i].position = i;
	qsort(routes->routes, routes->route_count, sizeof(struct route), compare_routes);
	return group_routes(routes);
}

void routes_clear(struct routes *routes)
{
	free(routes->rules);
	free(routes->routes);
	free(routes->neighbours);
	free(routes->groups);
	*routes = (struct routes){ 0 };
}

struct neighbour *routes_neighbour(const struct routes *routes, unsigned ifindex,
				   const struct ip *ip)
{
	const struct neighbour key = { .ifindex = ifindex, .ip = *ip };

	if (!routes->neighbour_count)
		return NULL;
	return bsearch(&key, routes->neighbours, routes->neighbour_count, sizeof(key),
		       compare_neighbours);
}

/* Finds the first of equals, which is the best; bsearch() would give any. */
static const struct route *search_group(const struct route_group *group, const struct ip *ip)
{
	unsigned low = 0, high = group->count;

	while (low < high) {
		unsigned middle = (low + high) / 2;
		const struct prefix *prefix = &group->first[middle].to;

		if (!prefix_contains(prefix, ip) && memcmp(&prefix->ip, ip, sizeof(*ip)) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == group->count || !prefix_contains(&group->first[low].to, ip))
		return NULL;
	return &group->first[low];
}

static const struct route *search_table(const struct routes *self, uint32_t table,
					const struct ip *ip)
{
	const struct route *route = NULL;
	bool is_v4 = ip_is_v4(ip);

	for (unsigned i = 0; !route && i < self->group_count; i++)
		if (self->groups[i].first->table == table && self->groups[i].first->is_v4 == is_v4)
			route = search_group(&self->groups[i], ip);
	return route;
}

static bool rule_matches(const struct route_rule *rule, const struct flow *flow)
{
	return rule->is_v4 == ip_is_v4(&flow->local) &&
	       prefix_contains(&rule->from, &flow->local) &&
	       prefix_contains(&rule->to, &flow->remote.ip);
}

static const struct route *follow_rules(const struct routes *self, const struct flow *flow)
{
	for (unsigned i = 0; i < self->rule_count; i++) {
		const struct route_rule *rule = &self->rules[i];
		const struct route *route;

		if (!rule_matches(rule, flow))
			continue;
		if (rule->is_opaque)
			return NULL;
		route = search_table(self, rule->table, &flow->remote.ip);
		if (!route || route->is_throw)
			continue;
		if (!route->ifindex || route->to.bits >= rule->bits_min)
			return route;
	}
	return NULL;
}

static unsigned lower_mtu(unsigned mtu, const struct route *route)
{
	return route && route->mtu ? MIN(mtu, route->mtu) : mtu;
}

static struct hop take_path(const struct routes *self, const struct route *path,
			    const struct ip *remote)
{
	struct neighbour *neighbour =
		routes_neighbour(self, path->ifindex, path->has_gateway ? &path->gateway : remote);
	struct hop hop = { 0 };
	unsigned mtu;

	if (!neighbour)
		return hop;
	/* Reading first keeps a gateway's cache line shared among the workers. */
	if (!atomic_load_explicit(&neighbour->was_used, memory_order_relaxed))
		atomic_store_explicit(&neighbour->was_used, true, memory_order_relaxed);
	mtu = lower_mtu(ip_is_v4(remote) ? neighbour->ipv4_mtu : neighbour->ipv6_mtu, path);
	hop.mtu = (uint16_t)lower_mtu(mtu, search_table(self, TABLE_PATH_MTUS, remote));
	hop.vlan = neighbour->vlan;
	memcpy(hop.mac, neighbour->mac, ETH_ALEN);
	return hop;
}

struct hop routes_next_hop(const struct routes *routes, const struct flow *flow)
{
	const struct ip *remote = &flow->remote.ip;
	const struct route on_link = { .ifindex = flow->scope, .path_count = 1 };
	const struct route *route = flow->scope ? &on_link : follow_rules(routes, flow);
	unsigned first_choice = remote->bytes[sizeof(remote->bytes) - 1];
	struct hop hop = { 0 };

	/* After a miss the kernel resolves the path that it prefers, so any of them has to do. */
	for (unsigned i = 0; route && !hop.mtu && i < route->path_count; i++)
		hop = take_path(routes, &route[(first_choice + i) % route->path_count], remote);
	return hop;
}
