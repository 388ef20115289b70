/* Opens and closes DPDK ports, on the control thread. */
#include "dpdk/module/dpdk_queue.h"
#include "dpdk/module/eal.h"
#include "dpdk/module/mbuf_pool.h"

#include <rte_dev.h>
#include <rte_malloc.h>

/* Of each of a port's rings. The af_xdp driver gives its fill and completion rings as many. */
#define RING_FRAMES 2048

/* Every place that can hold an mbuf, all full at once: so receiving never finds the pool empty. */
#define POOL_FRAMES (3 * RING_FRAMES + BACKLOG_FRAMES + 3 * BURST_MAX + MBUF_POOL_CACHED_MAX)

static int probe(struct dpdk_queue *self, const char *device)
{
	char name[RTE_ETH_NAME_MAX_LEN];
	struct rte_eth_dev_info info;
	int result = rte_dev_probe(device);

	snprintf(name, sizeof(name), "%.*s", (int)strcspn(device, ","), device);
	if (!result)
		result = rte_eth_dev_get_port_by_name(name, &self->port);
	if (!result)
		result = rte_eth_dev_info_get(self->port, &info);
	if (!result)
		self->device = info.device;
	return result;
}

/* One queue, because memif does not say how many its peer connected, and polling one that it did
 * not connect corrupts the first. */
static int start_port(struct dpdk_queue *self, uint8_t *mac)
{
	const struct rte_eth_conf defaults = { 0 };
	int result = rte_eth_dev_configure(self->port, 1, 1, &defaults);
	struct rte_ether_addr address;

	if (!result)
		result = rte_eth_rx_queue_setup(self->port, 0, RING_FRAMES, (unsigned)SOCKET_ID_ANY,
						NULL, self->pool);
	if (!result)
		result = rte_eth_tx_queue_setup(self->port, 0, RING_FRAMES, (unsigned)SOCKET_ID_ANY,
						NULL);
	if (!result)
		result = rte_eth_macaddr_get(self->port, &address);
	if (!result && mac)
		memcpy(mac, address.addr_bytes, ETH_ALEN);
	return result ? result : rte_eth_dev_start(self->port);
}

void dpdk_queue_close(struct queue *queue)
{
	struct dpdk_queue *self = dpdk_queue_of(queue);

	if (self->device) {
		/* The af_xdp driver now tries to detach whatever XDP program is there. The kernel
		 * refuses, since ours is held by a link. */
		rte_eth_dev_stop(self->port);
		rte_eth_dev_close(self->port);
		rte_dev_remove(self->device);
	}
	if (self->closed)
		self->closed(self->context);
	rte_mempool_free(self->pool);
	free(self);
}

static int open_port(struct dpdk_queue *self, const struct dpdk_port_setup *setup,
		     struct error *error)
{
	int result;

	eal_forget_complaint();
	self->pool = mbuf_pool_new(POOL_FRAMES, setup->is_af_xdp);
	if (!self->pool)
		return error_set(error, -ENOMEM,
				 "%s: DPDK cannot make a pool of frames: %s; free some memory, and "
				 "check that DPDK's mempool_ring driver is installed",
				 setup->device, eal_complaint(ENOMEM));
	result = probe(self, setup->device);
	if (result)
		return error_set(
			error, -ENODEV,
			"%s: DPDK cannot make the device: %s; check its name and arguments, "
			"and that its driver is installed",
			setup->device, eal_complaint(result));
	result = start_port(self, setup->mac);
	if (result)
		return error_set(
			error, -EIO,
			"%s: DPDK cannot start the device: %s; check its arguments, and that "
			"its peer is running if it is a client",
			setup->device, eal_complaint(result));
	return 0;
}

static int dpdk_queue_open(const struct dpdk_port_setup *setup, struct queue **queue,
			   struct error *error)
{
	struct dpdk_queue *self = calloc(1, sizeof(*self));
	int result;

	if (!self)
		return error_set(error, -ENOMEM, "%s: out of memory", setup->device);
	self->queue = (struct queue){ .ops = &dpdk_queue_ops, .xsk_fd = -1 };
	self->queue.is_polled = !setup->is_af_xdp;
	self->is_guarded = !setup->is_af_xdp;
	result = open_port(self, setup, error);
	if (result) {
		dpdk_queue_close(&self->queue);
		return result;
	}
	self->closed = setup->closed;
	self->context = setup->context;
	*queue = &self->queue;
	return 0;
}

__attribute__((visibility("default"))) const struct dpdk_module yodel_dpdk_module = {
	.version = YODEL_VERSION,
	.start = eal_start,
	.open = dpdk_queue_open,
	.free = rte_free,
};
