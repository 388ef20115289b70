#include "dpdk/module/af_xdp_queue.h"

#include "dpdk/module/dpdk_queue.h"
#include "dpdk/module/eal.h"
#include "dpdk/module/mbuf_pool.h"

/* The fill, receive and transmit rings can all be full at once. */
#define POOL_FRAMES (3 * DPDK_RING_FRAMES + DPDK_WORKER_FRAMES)

struct af_xdp_queue {
	struct dpdk_queue bursts;
	struct queue_ops ops;
	struct eth_port port;
	void (*closed)(void *context);
	void *context;
};

static void queue_close(struct queue *queue)
{
	struct af_xdp_queue *self = container_of(queue, struct af_xdp_queue, bursts.queue);

	/* The driver now tries to detach whatever XDP program is there. The kernel refuses, since
	 * ours is held by a link. */
	eth_port_close(&self->port);
	if (self->closed)
		self->closed(self->context);
	rte_mempool_free(self->bursts.pool);
	free(self);
}

static int open_port(struct af_xdp_queue *self, const char *device, struct error *error)
{
	struct eth_port_plan plan = { .queue_count = 1, .ring_frames = DPDK_RING_FRAMES };
	int result;

	eal_forget_complaint();
	plan.pool = self->bursts.pool = mbuf_pool_for_af_xdp(POOL_FRAMES);
	if (!plan.pool)
		return error_set(error, -ENOMEM, "%s: " MBUF_POOL_FAILED, device,
				 eal_complaint(ENOMEM));
	result = eth_port_probe(&self->port, "vdev", device);
	if (!result)
		result = eth_port_start(&self->port, &plan);
	if (result)
		return error_set(error, -ENODEV,
				 "%s: DPDK cannot start the device: %s; check that its af_xdp "
				 "driver is installed",
				 device, eal_complaint(result));
	return 0;
}

int af_xdp_queue_open(const struct dpdk_af_xdp_setup *setup, struct queue **queue,
		      struct error *error)
{
	struct af_xdp_queue *self = calloc(1, sizeof(*self));
	int result;

	if (!self)
		return error_set(error, -ENOMEM, "%s: out of memory", setup->device);
	self->ops = dpdk_queue_ops;
	self->ops.close = queue_close;
	self->bursts.queue = (struct queue){ .ops = &self->ops, .xsk_fd = -1 };
	result = open_port(self, setup->device, error);
	if (result) {
		queue_close(&self->bursts.queue);
		return result;
	}
	self->bursts.port = self->port.id;
	self->bursts.receives = true;
	self->closed = setup->closed;
	self->context = setup->context;
	*queue = &self->bursts.queue;
	return 0;
}
