#include "control/bypass/lane.h"

#include <errno.h>
#include <net/if.h>
#include <stdlib.h>

#include "bpf/steering.h"
#include "control/bypass/options.h"
#include "control/bypass/watch.h"
#include "dpdk/dpdk.h"
#include "xsk/xsk_queue.h"
#include "xsk/xsk_socket.h"

_Static_assert(PORT_QUEUES_MAX <= STEERING_QUEUES_MAX, "every queue needs a slot in the XDP map");
_Static_assert(WORKERS_MAX <= DPDK_DEVICE_WORKERS_MAX, "every worker has a queue of dpdk.device");

static int open_interface_queues(struct lane *lane, const struct xsk_interface *interface,
				 unsigned count, bool busy_polls, struct error *error)
{
	unsigned limit = lane->path == BYPASS_DPDK ? DPDK_QUEUES_MAX : PORT_QUEUES_MAX;

	if (count > limit)
		return error_set(
			error, -ERANGE,
			"%s: it has %u receive queues, and this mode takes at most %u; run "
			"'ethtool -L %s combined %u'",
			interface->name, count, limit, interface->name, limit);
	for (; lane->queue_count < count; lane->queue_count++) {
		unsigned index = lane->queue_count;
		struct queue **queue = &lane->queues[index];
		int result = lane->path == BYPASS_DPDK
				     ? dpdk_open_interface(interface, index, queue, error)
				     : xsk_queue_open(interface, index, queue, error);

		if (result)
			return result;
		if (busy_polls && lane->path == BYPASS_XDP)
			xsk_queue_busy_poll(*queue);
	}
	return 0;
}

static unsigned mtu_max(enum bypass_path path, const struct xsk_interface *interface)
{
	return path == BYPASS_DPDK ? QUEUE_MTU_MAX : xsk_queue_mtu_max(interface);
}

static int open_interface(struct lane *lane, const struct lane_setup *setup, struct error *error)
{
	struct interface interface;
	struct xsk_interface for_sockets;
	int result = interface_inspect(setup->options->interface, &interface, error);

	if (result)
		return result;
	lane->device = interface.name;
	lane->owns_queues = true;
	for_sockets = (struct xsk_interface){
		.name = interface.name,
		.mtu = interface.device.mtu,
		.must_copy = interface.is_veth || !steering_is_native(setup->steering),
	};
	return watch_open(&interface, mtu_max(lane->path, &for_sockets),
			  hub_open_listeners(setup->hub), &lane->watch, error)
		       ?: open_interface_queues(lane, &for_sockets, interface.queue_count,
						setup->options->busy_polls, error);
}

static int make_lone_station(const struct lane *lane, const struct lane_setup *setup,
			     struct listener_set listeners, struct station **station,
			     struct error *error)
{
	struct station_device device = { .link = LINK_DEVICE, .mtu = setup->device->mtu };
	struct station_address addresses[DPDK_ADDRESSES_MAX];
	int count = bypass_parse_addresses(setup->options->dpdk_addresses, addresses, error);

	if (count < 0)
		return count;
	/* With no listener, every frame is the kernel's, and its sockets answer. */
	if (lane->path != BYPASS_DPDK)
		listeners.bits = 0;
	memcpy(device.mac, setup->device->mac, ETH_ALEN);
	*station = station_new(&device, addresses, (unsigned)count, listeners);
	return *station ? 0
			: error_set(error, -ENOMEM, "%s: out of memory",
				    setup->options->dpdk_device);
}

/* The exception interface has the addresses, under whatever name it has by now. */
static int watch_exception(struct lane *lane, const struct lane_setup *setup, struct error *error)
{
	const struct dpdk_device *device = setup->device;
	char name[IF_NAMESIZE];
	struct interface interface = {
		.name = name,
		.device = { .link = LINK_INTERFACE,
			    .mtu = device->mtu,
			    .ifindex = device->ifindex },
	};

	if (!if_indextoname(device->ifindex, name))
		return error_set(error, -ENODEV,
				 "%s: its exception interface has been removed; restart yodeld",
				 lane->device);
	memcpy(interface.device.mac, device->mac, ETH_ALEN);
	return watch_open(&interface, device->mtu, hub_open_listeners(setup->hub), &lane->watch,
			  error);
}

static int borrow_device(struct lane *lane, const struct lane_setup *setup, struct error *error)
{
	for (; lane->queue_count < setup->hub->shard_count; lane->queue_count++)
		lane->queues[lane->queue_count] = setup->device->queues[lane->queue_count];
	if (lane->path != BYPASS_SOCKETS) {
		lane->device = setup->options->dpdk_device;
		lane->borrowed = setup->device;
		if (setup->device->ifindex)
			return watch_exception(lane, setup, error);
	}
	return make_lone_station(lane, setup, hub_open_listeners(setup->hub), &lane->station,
				 error);
}

/* Queue N goes to worker N modulo the number of workers. */
static int attach_workers(struct lane *lane, unsigned worker_count, struct error *error)
{
	for (; lane->attached_count < MIN(worker_count, lane->queue_count);
	     lane->attached_count++) {
		unsigned worker = lane->attached_count;
		struct queue *share[PORT_QUEUES_MAX];
		unsigned count = 0;
		int result;

		for (unsigned i = worker; i < lane->queue_count; i += worker_count)
			share[count++] = lane->queues[i];
		lane->ports[worker] =
			lane->watch ? packet_port_new_routed(watch_feed(lane->watch), share, count)
				    : packet_port_new(lane->station, share, count);
		if (!lane->ports[worker])
			return error_set(error, -ENOMEM, "%s: out of memory", lane->device);
		result = worker_attach(lane->workers, worker, lane->ports[worker], error);
		if (result)
			return result;
	}
	return 0;
}

static int steer(struct lane *lane, struct steering *steering, struct error *error)
{
	int result = 0;

	lane->steering = steering;
	for (unsigned i = 0; !result && i < lane->queue_count; i++)
		result = steering_add_socket(steering, i, lane->queues[i]->xsk_fd, error);
	return result;
}

/* A device that cannot go back to the kernel is still the only way to its addresses. */
static bool must_relay(const struct dpdk_device *device, enum bypass_path path)
{
	return path == BYPASS_SOCKETS && device && device->ifindex && !device->is_on_loan;
}

int lane_open(struct lane *lane, enum bypass_path path, const struct lane_setup *setup,
	      struct error *error)
{
	bool uses_device =
		bypass_uses_device(setup->options, path) || must_relay(setup->device, path);
	int result;

	if (path == BYPASS_SOCKETS && !uses_device)
		return 0;
	lane->path = path;
	lane->workers = setup->workers;
	result = uses_device ? borrow_device(lane, setup, error)
			     : open_interface(lane, setup, error);
	if (!result)
		result = attach_workers(lane, setup->hub->shard_count, error);
	if (!result && !uses_device)
		result = steer(lane, setup->steering, error);
	if (!result && lane->watch)
		result = watch_start(lane->watch, lane->steering, error);
	if (result)
		lane_close(lane);
	return result;
}

void lane_close(struct lane *lane)
{
	watch_stop(lane->watch);
	for (unsigned i = 0; i < lane->attached_count; i++)
		worker_detach(lane->workers, i);
	for (unsigned i = 0; i < WORKERS_MAX; i++)
		packet_port_free(lane->ports[i]);
	for (unsigned i = 0; lane->owns_queues && i < lane->queue_count; i++)
		lane->queues[i]->ops->close(lane->queues[i]);
	watch_close(lane->watch);
	free(lane->station);
	*lane = (struct lane){ .path = BYPASS_SOCKETS };
}

int lane_propose(struct lane *lane, const struct lane_setup *setup, struct listener_set listeners,
		 struct error *error)
{
	int result;

	if (!lane->station)
		return lane->watch ? watch_propose(lane->watch, listeners, error) : 0;
	result = make_lone_station(lane, setup, listeners, &lane->proposed, error);
	if (!result)
		result = bypass_check_station(lane->station, lane->proposed, lane->device, error);
	if (result)
		lane_conclude(lane, false);
	return result;
}

static void adopt_station(struct shard *shard, void *context)
{
	const struct lane *lane = context;

	if (shard->index < lane->attached_count)
		packet_port_set_station(lane->ports[shard->index], lane->proposed);
}

void lane_conclude(struct lane *lane, bool is_accepted)
{
	if (lane->watch)
		watch_conclude(lane->watch, is_accepted);
	if (lane->proposed && is_accepted) {
		workers_call(lane->workers, adopt_station, lane);
		free(lane->station);
		lane->station = lane->proposed;
	} else {
		free(lane->proposed);
	}
	lane->proposed = NULL;
}

bool lane_busy_polls(const struct lane *lane)
{
	for (unsigned i = 0; lane->steering && i < lane->queue_count; i++)
		if (xsk_busy_polls(lane->queues[i]->xsk_fd))
			return true;
	return false;
}

bool lane_is_zero_copy(const struct lane *lane)
{
	return lane->steering && xsk_is_zero_copy(lane->queues[0]->xsk_fd);
}

unsigned lane_receive_queues(const struct lane *lane)
{
	if (lane->borrowed)
		return lane->borrowed->queue_count;
	return lane->owns_queues ? lane->queue_count : 0;
}

uint64_t lane_drops(const struct lane *lane)
{
	uint64_t drops = 0;

	if (lane->borrowed)
		return dpdk_device_status(lane->borrowed).counters.drop_device_missed;
	for (unsigned i = 0; lane->steering && i < lane->queue_count; i++)
		drops += xsk_drops(lane->queues[i]->xsk_fd);
	return drops;
}
