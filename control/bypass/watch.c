#include "control/bypass/watch.h"

#include <errno.h>
#include <net/if.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "bpf/steering.h"
#include "control/bypass/options.h"
#include "control/bypass/routes.h"

/* While frames leave, the tables are read this often even with no event. None announces a path's
 * MTU, and this is also when the neighbours in use are checked. */
#define TICK_MS 1000

/* After a reading, the thread rests this many times as long as it worked. So a storm of changes to
 * large tables costs a tenth of a core, and a change to small ones still shows in a few ms. */
#define REST_PER_WORK 9

/* A dump fails if the tables change under it. */
#define READING_ATTEMPTS 20

/* Events are only a reason to read again, so an overflow loses nothing. */
#define EVENT_GROUPS \
	(RTMGRP_LINK | RTMGRP_NEIGH | RTMGRP_IPV4_IFADDR | RTMGRP_IPV4_ROUTE | RTMGRP_IPV4_RULE | \
	 RTMGRP_IPV6_IFADDR | RTMGRP_IPV6_ROUTE | 1U << (RTNLGRP_IPV6_RULE - 1))
#define EVENTS_AT_ONCE 1024

struct watch {
	struct network_feed feed;
	char name[IF_NAMESIZE];
	struct station_device device; /* with the largest MTU that the queues carry */
	struct listener_set listeners;
	struct steering *steering;

	struct netlink requests, events;
	int stop_fd;
	pthread_t thread;
	bool is_running;
	pthread_mutex_t lock; /* over all else; the thread lets go of it only to wait */
	struct network *proposed;
	struct listener_set proposed_listeners;

	bool is_outdated;
	bool has_too_many_routes, strips_tags, cannot_check; /* each is logged as it begins */
	int failure;
	struct links links;
};

/* Returns whether a condition has just begun to hold. */
static bool begins(bool *held, bool holds)
{
	bool is_new = holds && !*held;

	*held = holds;
	return is_new;
}

static int read_station(struct watch *self, struct listener_set listeners, struct station **station)
{
	int result = links_read(&self->links, &self->requests, &self->device);

	if (result)
		return result;
	if (begins(&self->strips_tags, self->links.count > 1 && interface_strips_tags(self->name)))
		log_warning("%s: it may strip VLAN tags before XDP sees them, which leaves its "
			    "VLANs to the sockets; run 'ethtool -K %s rxvlan off'",
			    self->name, self->name);
	return links_make_station(&self->links, &self->requests, listeners, self->strips_tags,
				  station);
}

static int read_routes(struct watch *self, struct routes *routes)
{
	int result = routes_read(routes, &self->requests, &self->links);

	if (begins(&self->has_too_many_routes, result == -E2BIG))
		log_warning("%s: the kernel has more than %u routes or rules, so replies leave by "
			    "sockets; for speed, give this host a default route instead",
			    self->name, ROUTES_MAX);
	return result == -E2BIG ? 0 : result;
}

static int read_network(struct watch *self, struct listener_set listeners, struct network **network)
{
	struct network *fresh = calloc(1, sizeof(*fresh));
	int result = fresh ? read_station(self, listeners, &fresh->station) : -ENOMEM;

	if (!result)
		result = read_routes(self, &fresh->routes);
	if (result)
		network_free(fresh);
	else
		*network = fresh;
	return result;
}

/* The kernel sees none of our frames, so it would let a neighbour that we use go stale for good,
 * and never find out that its MAC has changed. */
static void check_neighbours(struct watch *self, const struct routes *used,
			     const struct routes *fresh)
{
	for (unsigned i = 0; i < fresh->neighbour_count; i++) {
		const struct neighbour *now = &fresh->neighbours[i];
		const struct neighbour *before = routes_neighbour(used, now->ifindex, &now->ip);

		if (now->is_stale && before && before->was_used &&
		    begins(&self->cannot_check,
			   routes_have_checked(&self->requests, now) == -EPERM))
			log_warning(
				"%s: cannot have the kernel check its neighbours, so a change of "
				"MAC may go unnoticed; give yodeld CAP_NET_ADMIN",
				self->name);
	}
}

static bool serves(const struct station *station, const struct station_entry *entry)
{
	return station &&
	       station_find_tagged(station, &entry->endpoint.ip, entry->endpoint.port, entry->vlan)
		       ->listener;
}

/* `earlier` is NULL if nothing is steered yet. What cannot be steered stays with the sockets. */
static int steer_gained(struct steering *steering, const struct station *earlier,
			const struct station *station, struct error *error)
{
	int result = 0;

	for (uint32_t i = 0; !result && i <= station->mask; i++) {
		const struct station_entry *entry = &station->entries[i];

		if (entry->listener && !serves(earlier, entry))
			result = steering_add_endpoint(steering, &entry->endpoint, entry->vlan,
						       error);
	}
	steering_start(steering, station->device.mac, station->device.mtu);
	return result;
}

static void unsteer_lost(struct steering *steering, const struct station *earlier,
			 const struct station *station)
{
	for (uint32_t i = 0; i <= earlier->mask; i++) {
		const struct station_entry *entry = &earlier->entries[i];

		if (entry->listener && !serves(station, entry))
			steering_remove_endpoint(steering, &entry->endpoint, entry->vlan);
	}
}

/* In this order, so that nothing is steered to a worker that does not know its address. */
static void replace_network(struct watch *self, struct network *fresh)
{
	const struct network *earlier = self->feed.latest;
	struct error error;

	if (self->steering)
		unsteer_lost(self->steering, earlier->station, fresh->station);
	network_publish(&self->feed, fresh);
	if (self->steering &&
	    steer_gained(self->steering, earlier->station, fresh->station, &error))
		log_warning("%s", error.text);
	check_neighbours(self, &earlier->routes, &fresh->routes);
}

static void refresh(struct watch *self)
{
	struct network *fresh = NULL;
	int result = read_network(self, self->listeners, &fresh);

	if (!result)
		replace_network(self, fresh);
	else if (result != -EINTR && result != self->failure)
		log_warning("%s: cannot read its addresses and routes: %s; the earlier ones apply "
			    "until that works again",
			    self->name, strerror(-result));
	self->failure = result;
	self->is_outdated = result == -EINTR;
}

static bool concerns_us(const struct watch *self, const struct nlmsghdr *event)
{
	const struct ndmsg *neighbour = mnl_nlmsg_get_payload(event);

	return (event->nlmsg_type != RTM_NEWNEIGH && event->nlmsg_type != RTM_DELNEIGH) ||
	       links_find(&self->links, (unsigned)neighbour->ndm_ifindex);
}

static void take_events(struct watch *self)
{
	union netlink_request buffer;

	for (unsigned i = 0; i < EVENTS_AT_ONCE; i++) {
		int left = (int)recv(mnl_socket_get_fd(self->events.socket), &buffer,
				     sizeof(buffer), MSG_DONTWAIT);

		if (left < 0 && errno != ENOBUFS)
			return;
		self->is_outdated |= left < 0;
		for (const struct nlmsghdr *event = &buffer.header; mnl_nlmsg_ok(event, left);
		     event = mnl_nlmsg_next(event, &left))
			self->is_outdated |= concerns_us(self, event);
	}
}

static bool is_in_use(const struct network *network)
{
	for (unsigned i = 0; i < network->routes.neighbour_count; i++)
		if (network->routes.neighbours[i].was_used)
			return true;
	return false;
}

static void await_readable(struct watch *self, struct pollfd *fds, nfds_t count, uint64_t ns)
{
	const struct timespec timeout = clock_timespec(ns);

	pthread_mutex_unlock(&self->lock);
	ppoll(fds, count, &timeout, NULL);
	pthread_mutex_lock(&self->lock);
}

/* Each of these two returns false once the watch is to stop. */
static bool await_reason_to_read(struct watch *self)
{
	struct pollfd fds[] = { { .fd = self->stop_fd, .events = POLLIN },
				{ .fd = mnl_socket_get_fd(self->events.socket),
				  .events = POLLIN } };
	uint64_t tick_ns = clock_now_ns() + TICK_MS * NS_PER_MS;

	while (!self->is_outdated) {
		uint64_t now_ns = clock_now_ns();

		if (now_ns >= tick_ns) {
			if (self->failure || is_in_use(self->feed.latest))
				break;
			tick_ns = now_ns + TICK_MS * NS_PER_MS;
		}
		await_readable(self, fds, ARRAY_SIZE(fds), tick_ns - now_ns);
		if (fds[0].revents)
			return false;
		take_events(self);
	}
	return true;
}

static bool rest(struct watch *self, uint64_t ns)
{
	struct pollfd stop = { .fd = self->stop_fd, .events = POLLIN };

	await_readable(self, &stop, 1, ns);
	return !stop.revents;
}

static uint64_t thread_cpu_ns(void)
{
	struct timespec used;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return (uint64_t)used.tv_sec * NS_PER_S + (uint64_t)used.tv_nsec;
}

static void *run(void *argument)
{
	struct watch *self = argument;
	uint64_t worked_ns = 0;

	pthread_mutex_lock(&self->lock);
	while (rest(self, worked_ns * REST_PER_WORK) && await_reason_to_read(self)) {
		uint64_t start_ns = thread_cpu_ns();

		refresh(self);
		worked_ns = thread_cpu_ns() - start_ns;
	}
	pthread_mutex_unlock(&self->lock);
	return NULL;
}

static int open_descriptors(struct watch *self, struct error *error)
{
	int result = netlink_open(&self->requests, error) ?: netlink_open(&self->events, error);

	if (result)
		return result;
	self->stop_fd = eventfd(0, EFD_CLOEXEC);
	if (self->stop_fd < 0 ||
	    mnl_socket_bind(self->events.socket, EVENT_GROUPS, MNL_SOCKET_AUTOPID))
		return error_set(error, -errno,
				 "%s: cannot watch its routes: %m; raise the limit on open files, "
				 "and allow AF_NETLINK",
				 self->name);
	return 0;
}

static int read_patiently(struct watch *self, struct listener_set listeners,
			  struct network **network, struct error *error)
{
	int result = -EINTR;

	for (unsigned i = 0; result == -EINTR && i < READING_ATTEMPTS; i++)
		result = read_network(self, listeners, network);
	if (!result)
		return 0;
	return error_set(error, result, "%s: cannot read its addresses and routes: %s", self->name,
			 result == -EINTR ? "they keep changing; try again" : strerror(-result));
}

static int read_first(struct watch *self, struct error *error)
{
	struct network *network = NULL;
	int result = read_patiently(self, self->listeners, &network, error);

	if (result)
		return result;
	network_publish(&self->feed, network);
	if (network->station->served_count)
		return 0;
	return error_set(error, -EADDRNOTAVAIL,
			 "%s: no udp:// listener is on an address of this interface or its VLANs; "
			 "listen on one that 'ip address show %s' lists, or give it one",
			 self->name, self->name);
}

int watch_open(const struct interface *interface, unsigned mtu_max, struct listener_set listeners,
	       struct watch **watch, struct error *error)
{
	struct watch *self = calloc(1, sizeof(*self));
	int result;

	if (!self)
		return error_set(error, -ENOMEM, "%s: out of memory", interface->name);
	snprintf(self->name, sizeof(self->name), "%s", interface->name);
	self->device = interface->device;
	self->device.mtu = mtu_max;
	self->listeners = listeners;
	self->stop_fd = -1;
	pthread_mutex_init(&self->lock, NULL);
	/* Listening comes first, so that no change falls between the two. */
	result = open_descriptors(self, error) ?: read_first(self, error);
	if (result)
		watch_close(self);
	else
		*watch = self;
	return result;
}

struct network_feed *watch_feed(struct watch *watch)
{
	return &watch->feed;
}

int watch_start(struct watch *watch, struct steering *steering, struct error *error)
{
	const struct network *network = watch->feed.latest;
	int result = steering ? steer_gained(steering, NULL, network->station, error) : 0;

	watch->steering = steering;
	if (result)
		return result;
	result = pthread_create(&watch->thread, NULL, run, watch);
	if (result)
		return error_set(error, -result,
				 "%s: cannot start a thread to watch its routes: %s; raise "
				 "'ulimit -u'",
				 watch->name, strerror(result));
	pthread_setname_np(watch->thread, "yodel-routes");
	watch->is_running = true;
	return 0;
}

int watch_propose(struct watch *watch, struct listener_set listeners, struct error *error)
{
	int result;

	pthread_mutex_lock(&watch->lock);
	watch->proposed_listeners = listeners;
	result = read_patiently(watch, listeners, &watch->proposed, error);
	if (!result)
		result = bypass_check_station(watch->feed.latest->station, watch->proposed->station,
					      watch->name, error);
	if (result)
		watch_conclude(watch, false);
	return result;
}

void watch_conclude(struct watch *watch, bool is_accepted)
{
	if (is_accepted) {
		watch->listeners = watch->proposed_listeners;
		replace_network(watch, watch->proposed);
	} else {
		network_free(watch->proposed);
	}
	watch->proposed = NULL;
	pthread_mutex_unlock(&watch->lock);
}

void watch_stop(struct watch *watch)
{
	if (!watch)
		return;
	if (watch->is_running) {
		eventfd_write(watch->stop_fd, 1);
		pthread_join(watch->thread, NULL);
	}
	if (watch->steering)
		steering_stop(watch->steering);
}

void watch_close(struct watch *watch)
{
	if (!watch)
		return;
	if (watch->requests.socket)
		netlink_close(&watch->requests);
	if (watch->events.socket)
		netlink_close(&watch->events);
	if (watch->stop_fd >= 0)
		close(watch->stop_fd);
	network_feed_clear(&watch->feed);
	pthread_mutex_destroy(&watch->lock);
	free(watch);
}
