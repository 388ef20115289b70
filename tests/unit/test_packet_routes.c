/* Next hops: the search, a worker's cache of it, and the feed that renews both. */
#include <pthread.h>

#include "packet/hop_cache.h"
#include "tests/unit/support/dice.h"
#include "tests/unit/support/frames.h"
#include "tests/unit/support/unit.h"

#define TABLE 254
#define ROUTES 200
#define READERS 2
#define EDITIONS 3000

static struct network_feed feed;
static struct hop_cache cache;
static atomic_bool is_published;

static struct ip ip_of_number(uint32_t number)
{
	return ip_from_v4(&(uint32_t){ htonl(number) });
}

/* Route N leads to gateway N, whose VLAN is N + 1, so that a hop tells which route it came by. */
static struct network *network_of(const struct route *routes, unsigned count)
{
	struct network *network = calloc(1, sizeof(*network));
	struct routes *made = &network->routes;

	network->station = station_for(LINK_INTERFACE, NULL, 0);
	*made = (struct routes){ .rules = malloc(sizeof(struct route_rule)),
				 .routes = calloc(count, sizeof(struct route)),
				 .neighbours = calloc(count, sizeof(struct neighbour)),
				 .rule_count = 1,
				 .route_count = count,
				 .neighbour_count = count };
	made->rules[0] = (struct route_rule){ .is_v4 = true, .table = TABLE };
	for (unsigned i = 0; i < count; i++) {
		made->routes[i] = (struct route){ .table = TABLE,
						  .is_v4 = true,
						  .to = routes[i].to,
						  .rank = routes[i].rank,
						  .has_gateway = true,
						  .path_count = 1,
						  .ifindex = OUR_IFINDEX,
						  .gateway = ip_of_number(i) };
		made->neighbours[i] = (struct neighbour){ .ifindex = OUR_IFINDEX,
							  .ip = ip_of_number(i),
							  .vlan = (uint16_t)(i + 1),
							  .ipv4_mtu = 1500 };
	}
	assert_int_equal(routes_sort(made), 0);
	return network;
}

static struct network *network_with_default_route(void)
{
	return network_of(&(struct route){ .to = { ip_of("0.0.0.0"), 96 } }, 1);
}

static unsigned slow_search(const struct route *routes, const struct ip *ip)
{
	const struct route *best = NULL;

	for (const struct route *route = routes; route < routes + ROUTES; route++)
		if (prefix_contains(&route->to, ip) &&
		    (!best || route->to.bits > best->to.bits ||
		     (route->to.bits == best->to.bits && route->rank < best->rank)))
			best = route;
	return best ? (unsigned)(best - routes) + 1 : 0;
}

/* Few addresses, so that prefixes nest and repeat, and one cache for every edition. */
static void test_the_longest_prefix_wins_then_the_best_rank(UNUSED void **state)
{
	struct flow flow = { .local = ip_of(OUR_IPV4) };
	struct route routes[ROUTES];

	for (uint32_t seed = 0; seed < 30; seed++) {
		struct dice dice = dice_seeded(seed);

		for (unsigned i = 0; i < ROUTES; i++) {
			unsigned spare = dice_roll(&dice, 9);

			routes[i].to = (struct prefix){
				ip_of_number(dice_roll(&dice, 8192) >> spare << spare), 128 - spare
			};
			routes[i].rank = dice_roll(&dice, 2);
		}
		network_publish(&feed, network_of(routes, ROUTES));
		for (unsigned i = 0; i < 2000; i++) {
			flow.remote.ip = ip_of_number(dice_roll(&dice, 8192));
			if (hop_cache_find(&cache, feed.latest, &flow)->vlan !=
			    slow_search(routes, &flow.remote.ip))
				fail_msg("seed %u", seed);
		}
	}
}

static void test_a_default_route_is_for_its_family_and_our_addresses(UNUSED void **state)
{
	struct flow flow = { .local = ip_of(OUR_IPV6), .remote.ip = ip_of(PEER_IPV6) };
	struct network *network = network_with_default_route();

	network_publish(&feed, network);
	assert_int_equal(hop_cache_find(&cache, network, &flow)->mtu, 0);
	flow = (struct flow){ .local = ip_of(ELSEWHERE_IPV4), .remote.ip = ip_of(PEER_IPV4) };
	assert_int_equal(hop_cache_find(&cache, network, &flow)->mtu, 0);
	assert_false(network->routes.neighbours[0].was_used);
	flow.local = ip_of(OUR_IPV4);
	assert_int_equal(hop_cache_find(&cache, network, &flow)->mtu, 1500);
	assert_true(network->routes.neighbours[0].was_used);
}

static void test_sleeping_workers_keep_one_network_each(UNUSED void **state)
{
	const struct network *held[WORKERS_MAX];

	for (unsigned i = 0; i < 3 * WORKERS_MAX; i++) {
		network_publish(&feed, network_with_default_route());
		if (i < WORKERS_MAX)
			held[i] = network_hold(&feed, i);
	}
	assert_int_equal(feed.retired_count, WORKERS_MAX + 1);
	for (unsigned i = 0; i < WORKERS_MAX; i++)
		assert_int_equal(held[i]->edition, i + 1);
}

/* Gives NULL unless it saw a network that was older than the last, or not whole. */
static void *read_networks(void *worker)
{
	for (uint64_t edition = 0; !is_published;) {
		const struct network *network = network_hold(&feed, *(unsigned *)worker);

		if (network->edition < edition || network->routes.route_count != 1)
			return worker;
		edition = network->edition;
	}
	return NULL;
}

static void test_workers_read_while_networks_are_replaced(UNUSED void **state)
{
	unsigned workers[READERS] = { 0, 1 };
	pthread_t threads[READERS];
	void *fault;

	network_publish(&feed, network_with_default_route());
	for (unsigned i = 0; i < READERS; i++)
		assert_int_equal(pthread_create(&threads[i], NULL, read_networks, &workers[i]), 0);
	for (unsigned i = 0; i < EDITIONS; i++)
		network_publish(&feed, network_with_default_route());
	is_published = true;
	for (unsigned i = 0; i < READERS; i++) {
		pthread_join(threads[i], &fault);
		assert_null(fault);
	}
	assert_in_range(feed.retired_count, 1, READERS + 1);
}

static int tear_down(UNUSED void **state)
{
	network_feed_clear(&feed);
	memset(&feed, 0, sizeof(feed));
	memset(&cache, 0, sizeof(cache));
	return 0;
}

#define feed_test(test) cmocka_unit_test_teardown(test, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		feed_test(test_the_longest_prefix_wins_then_the_best_rank),
		feed_test(test_a_default_route_is_for_its_family_and_our_addresses),
		feed_test(test_sleeping_workers_keep_one_network_each),
		feed_test(test_workers_read_while_networks_are_replaced),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
