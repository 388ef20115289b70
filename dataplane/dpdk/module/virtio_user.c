/* Gates on DPDK's virtio-user driver: rings that the kernel's vhost-net threads serve, so that
 * copying, and the kernel's stack, run off the workers. */
#include "dpdk/module/kernel_gate.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include "dpdk/module/eal.h"
#include "dpdk/sizes.h"

#define VHOST_NET "/dev/vhost-net"
#define QUEUES_MAX 8 /* the driver's limit */

static bool virtio_give(struct kernel_gate *gate, struct rte_mbuf *frame)
{
	return rte_eth_tx_burst(gate->port, gate->ring, &frame, 1);
}

static unsigned virtio_take(struct kernel_gate *gate, struct rte_mbuf *frames[BURST_MAX],
			    UNUSED uint64_t now_ns)
{
	unsigned count = gate->held_count;

	if (gate->is_resting)
		rte_eth_dev_rx_intr_disable(gate->port, gate->ring);
	gate->is_resting = false;
	if (!count)
		return rte_eth_rx_burst(gate->port, gate->ring, frames, BURST_MAX);
	memcpy(frames, gate->held, count * sizeof(struct rte_mbuf *));
	gate->held_count = 0;
	return count;
}

/* The kernel signals only what it adds after being asked to, so ask first and then look. */
static bool virtio_rest(struct kernel_gate *gate)
{
	eventfd_t signals;

	eventfd_read(gate->fd, &signals);
	rte_eth_dev_rx_intr_enable(gate->port, gate->ring);
	gate->is_resting = true;
	if (!gate->held_count)
		gate->held_count = rte_eth_rx_burst(gate->port, gate->ring, gate->held, BURST_MAX);
	return !gate->held_count;
}

static const struct kernel_gate_ops virtio_ops = {
	.give = virtio_give,
	.take = virtio_take,
	.rest = virtio_rest,
};

static int start(const char *interface, struct kernel_gate *gates, unsigned count,
		 struct eth_port *port)
{
	const struct eth_port_plan plan = {
		.conf = { .rxmode.mtu = gates->frame_max - RTE_ETHER_HDR_LEN - 2 * RTE_VLAN_HLEN,
			  .intr_conf.rxq = 1 },
		.queue_count = count,
		.ring_frames = DPDK_EXCEPTION_FRAMES,
		.pool = gates->pool,
	};
	char device[160];
	int result;

	snprintf(device, sizeof(device),
		 "virtio_user0,path=" VHOST_NET ",iface=%s,queues=%u,queue_size=%u", interface,
		 count, DPDK_EXCEPTION_FRAMES);
	result = eth_port_probe(port, "vdev", device);
	if (!result)
		result = eth_port_start(port, &plan);
	for (uint16_t i = 0; !result && i < count; i++) {
		gates[i].ops = &virtio_ops;
		gates[i].port = port->id;
		gates[i].ring = i;
		gates[i].fd = rte_eth_dev_rx_intr_ctl_q_get_fd(port->id, i);
		result = gates[i].fd < 0 ? -ENOTSUP : 0;
	}
	return result;
}

int virtio_user_open(const char *interface, struct kernel_gate *gates, unsigned count,
		     struct eth_port *port, struct error *error)
{
	int result;

	if (count > QUEUES_MAX)
		return error_set(error, -ERANGE,
				 "virtio-user has at most %d queues, not %u; lower dpdk.queues",
				 QUEUES_MAX, count);
	if (access(VHOST_NET, R_OK | W_OK))
		return error_set(error, -errno,
				 "virtio-user needs " VHOST_NET
				 ": %s; run 'modprobe vhost-net', and let yodeld's user open it",
				 strerror(errno));
	result = start(interface, gates, count, port);
	if (!result)
		return 0;
	error_format(error, "virtio-user did not start: %s; set dpdk.exception = tap",
		     eal_complaint(result));
	eth_port_close(port);
	return -EIO;
}
