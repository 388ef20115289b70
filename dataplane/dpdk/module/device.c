/* Joins a device's port, its gates to the kernel, and a queue for each worker. */
#include "dpdk/module/device.h"

#include <net/if.h>

#include "dpdk/module/device_port.h"
#include "dpdk/module/dpdk_queue.h"
#include "dpdk/module/eal.h"
#include "dpdk/module/kernel_gate.h"
#include "dpdk/module/memif_listener.h"

struct device {
	struct dpdk_device public;
	struct eth_port port, virtio_user;
	struct rte_mempool *pool;
	struct kernel_gate gates[DPDK_DEVICE_WORKERS_MAX];
	struct {
		_Alignas(CACHE_LINE) rte_spinlock_t lock;
	} rings[DPDK_DEVICE_WORKERS_MAX];
	struct dpdk_queue queues[];
};

static bool is_memif(const struct dpdk_device *device)
{
	return strcmp(device->driver, "net_memif") == 0;
}

static int open_gates(struct device *self, enum dpdk_exception kind, const char *interface,
		      struct error *error)
{
	unsigned count = self->public.queue_count;
	int result = kind == DPDK_EXCEPTION_TAP ? tap_open(interface, self->gates, count, error)
						: virtio_user_open(interface, self->gates, count,
								   &self->virtio_user, error);

	if (result)
		return result;
	self->public.exception = kind;
	self->public.ifindex = if_nametoindex(interface);
	return 0;
}

static int open_exception(struct device *self, const struct dpdk_device_setup *setup,
			  struct error *error)
{
	if (setup->exception == DPDK_EXCEPTION_NONE ||
	    (setup->exception == DPDK_EXCEPTION_AUTO && !setup->is_pci))
		return 0;
	for (unsigned i = 0; i < self->public.queue_count; i++) {
		self->gates[i].pool = self->pool;
		self->gates[i].frame_max = setup->mtu + RTE_ETHER_HDR_LEN + 2 * RTE_VLAN_HLEN;
	}
	if (setup->exception != DPDK_EXCEPTION_AUTO)
		return open_gates(self, setup->exception, setup->interface, error);
	if (open_gates(self, DPDK_EXCEPTION_VIRTIO_USER, setup->interface, error) == 0)
		return 0;
	host_log(LOG_LEVEL_WARNING, "%s reaches the kernel through a TAP, since %s", setup->name,
		 error->text);
	return open_gates(self, DPDK_EXCEPTION_TAP, setup->interface, error);
}

static void make_queue(struct device *self, const struct dpdk_device_setup *setup, unsigned worker)
{
	struct dpdk_queue *queue = &self->queues[worker];
	unsigned ring = worker % self->public.queue_count;
	bool is_shared = ring + self->public.queue_count < setup->worker_count;

	queue->port = self->port.id;
	queue->ring = (uint16_t)ring;
	queue->receives = ring == worker;
	queue->is_guarded = is_memif(&self->public);
	queue->send_lock = is_shared ? &self->rings[ring].lock : NULL;
	queue->pool = self->pool;
	queue->queue = (struct queue){ .ops = &dpdk_queue_ops,
				       .xsk_fd = -1,
				       .is_polled = queue->receives,
				       .sums_udp = self->public.sums_udp,
				       .notes = setup->is_pci ? queue->notes : NULL };
	if (queue->receives && self->public.exception != DPDK_EXCEPTION_NONE) {
		queue->gate = &self->gates[ring];
		queue->queue.exception = &kernel_gate_exception_ops;
		queue->queue.exception_fd = queue->gate->fd;
	}
	self->public.queues[worker] = &queue->queue;
}

int device_open(const struct dpdk_device_setup *setup, struct dpdk_device **device,
		struct error *error)
{
	size_t size = sizeof(struct device) + setup->worker_count * sizeof(struct dpdk_queue);
	struct device *self = aligned_alloc(CACHE_LINE, RTE_ALIGN_CEIL(size, CACHE_LINE));
	int result;

	if (!self)
		return error_set(error, -ENOMEM, "%s: out of memory", setup->name);
	memset(self, 0, size);
	self->public.exception = DPDK_EXCEPTION_NONE;
	result = device_port_open(setup, &self->public, &self->port, &self->pool, error);
	if (!result)
		result = open_exception(self, setup, error);
	if (result) {
		device_close(&self->public);
		return result;
	}
	for (unsigned i = 0; i < setup->worker_count; i++)
		make_queue(self, setup, i);
	*device = &self->public;
	return 0;
}

/* The pool goes last, since both ports still have frames of it in their rings. */
void device_close(struct dpdk_device *device)
{
	struct device *self = container_of(device, struct device, public);

	if (device->exception == DPDK_EXCEPTION_TAP)
		tap_close(self->gates, device->queue_count);
	eth_port_close(&self->virtio_user);
	eth_port_close(&self->port);
	if (is_memif(device))
		memif_listener_release();
	rte_mempool_free(self->pool);
	free(self);
}

static struct dpdk_device_counters read_counters(const struct device *self)
{
	struct rte_eth_stats stats = { 0 };
	uint64_t unsent = 0;

	rte_eth_stats_get(self->port.id, &stats);
	for (unsigned i = 0; i < self->public.queue_count; i++)
		unsent += self->gates[i].unsent;
	return (struct dpdk_device_counters){
		.device_frames_in = stats.ipackets,
		.device_frames_out = stats.opackets,
		.device_bytes_in = stats.ibytes,
		.device_bytes_out = stats.obytes,
		.drop_device_missed = stats.imissed,
		.drop_device_damaged = stats.ierrors,
		.drop_device_failed = stats.oerrors,
		.drop_exception_unsent = unsent,
	};
}

struct dpdk_device_status device_status(const struct dpdk_device *device)
{
	const struct device *self = container_of(device, struct device, public);
	struct dpdk_device_status status = { .counters = read_counters(self) };
	struct rte_eth_link link;

	status.link_is_up = rte_eth_link_get_nowait(self->port.id, &link) == 0 && link.link_status;
	if (status.link_is_up && link.link_speed != RTE_ETH_SPEED_NUM_UNKNOWN)
		status.speed_mbps = link.link_speed;
	return status;
}
