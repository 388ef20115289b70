#include "dpdk/module/device_port.h"

#include <unistd.h>

#include "dpdk/module/eal.h"
#include "dpdk/module/mbuf_pool.h"
#include "dpdk/sizes.h"

#define RSS_FLOWS (RTE_ETH_RSS_IP | RTE_ETH_RSS_UDP | RTE_ETH_RSS_TCP)
#define RECEIVE_CHECKSUMS (RTE_ETH_RX_OFFLOAD_IPV4_CKSUM | RTE_ETH_RX_OFFLOAD_UDP_CKSUM)
/* We never ask for TCP's, but sfc refuses a queue that has one of the two without the other. */
#define SEND_CHECKSUMS (RTE_ETH_TX_OFFLOAD_UDP_CKSUM | RTE_ETH_TX_OFFLOAD_TCP_CKSUM)

/* Starting a NIC makes it negotiate its link again, which takes seconds over copper. */
#define LINK_PATIENCE_MS 6000
#define LINK_LOOK_MS 10

static bool has_driver(const struct eth_port *port, const char *name)
{
	return strcmp(port->info.driver_name, name) == 0;
}

/* A second queue is of use only if flows are spread, by RSS or by the device's far end. Others
 * claim queues that they may not have: e1000 for every model, and memif whatever its peer took. */
static unsigned usable_queues(const struct eth_port *port)
{
	bool spreads = port->info.flow_type_rss_offloads & RSS_FLOWS ||
		       has_driver(port, "net_virtio") || has_driver(port, "net_af_packet");

	return spreads ? MIN(port->info.max_rx_queues, port->info.max_tx_queues) : 1;
}

static int choose_queues(const struct dpdk_device_setup *setup, const struct eth_port *port,
			 unsigned *count, struct error *error)
{
	unsigned usable = usable_queues(port);

	if (setup->queue_count > usable)
		return error_set(error, -ERANGE,
				 "%s: dpdk.queues is %u, but the device can spread flows over only "
				 "%u; lower it, or set it to auto",
				 port->name, setup->queue_count, usable);
	*count = setup->queue_count ? setup->queue_count : MIN(setup->worker_count, usable);
	if (!setup->queue_count && has_driver(port, "net_vmxnet3"))
		*count = rte_align32prevpow2(*count); /* it takes no other number */
	return 0;
}

/* A frame must fit one buffer, and e1000 uses only a power of two of each. */
static unsigned buffer_mtu(const struct dpdk_device *device)
{
	if (strcmp(device->driver, "net_e1000_em") != 0)
		return device->mtu;
	return rte_align32pow2(dpdk_frame_bytes(device->mtu)) - DPDK_FRAME_OVERHEAD;
}

static int make_pool(const struct dpdk_device_setup *setup, const struct dpdk_device *device,
		     struct rte_mempool **pool, struct error *error)
{
	unsigned count = dpdk_device_frames(device->queue_count, setup->worker_count);
	unsigned mtu = buffer_mtu(device), frame_bytes = dpdk_frame_bytes(mtu);

	eal_forget_complaint();
	*pool = setup->is_pci ? mbuf_pool_for_dma(count, frame_bytes, device->numa_node)
			      : mbuf_pool_for_copying(count, frame_bytes);
	if (*pool)
		return 0;
	if (!setup->is_pci)
		return error_set(error, -ENOMEM, "%s: " MBUF_POOL_FAILED, setup->name,
				 eal_complaint(ENOMEM));
	return error_set(error, -ENOMEM,
			 "%s: its frames need %" PRIu64
			 " MiB of hugepages on NUMA node %d, and DPDK could "
			 "not get them: %s; reserve more, and give yodeld CAP_IPC_LOCK",
			 setup->name,
			 dpdk_hugepage_bytes(device->queue_count, setup->worker_count, mtu) / MIB,
			 MAX(device->numa_node, 0), eal_complaint(rte_errno));
}

/* cxgbe offers UDP's, but silently leaves it out unless it also computes an IPv4 header's. */
static uint64_t usable_send_checksums(const struct eth_port *port)
{
	if (has_driver(port, "net_cxgbe") || has_driver(port, "net_cxgbevf"))
		return 0;
	return port->info.tx_offload_capa & SEND_CHECKSUMS;
}

/* A virtual device that offers a checksum computes it in software, no faster than we do. */
static struct rte_eth_conf choose_conf(const struct dpdk_device_setup *setup,
				       const struct eth_port *port, unsigned queue_count)
{
	const struct rte_eth_dev_info *info = &port->info;
	struct rte_eth_conf conf = { .rxmode.mtu = setup->mtu };

	if (setup->is_pci) {
		conf.rxmode.offloads = info->rx_offload_capa & RECEIVE_CHECKSUMS;
		conf.txmode.offloads = usable_send_checksums(port);
	}
	if (queue_count > 1 && info->flow_type_rss_offloads & RSS_FLOWS) {
		conf.rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
		conf.rx_adv_conf.rss_conf.rss_hf = info->flow_type_rss_offloads & RSS_FLOWS;
	}
	return conf;
}

/* Neighbour discovery is multicast, to groups that only the kernel knows. A device that refuses a
 * filter is asked for everything; one that refuses that too has no filters, or is not allowed. */
static void set_filters(const struct eth_port *port, const uint8_t *wanted, uint8_t mac[ETH_ALEN])
{
	struct rte_ether_addr address = { 0 };
	bool is_refused = rte_eth_allmulticast_enable(port->id) != 0;

	rte_eth_macaddr_get(port->id, &address);
	if (wanted && memcmp(wanted, address.addr_bytes, ETH_ALEN) != 0) {
		memcpy(address.addr_bytes, wanted, ETH_ALEN);
		is_refused |= rte_eth_dev_default_mac_addr_set(port->id, &address) != 0;
	}
	/* Otherwise virtio drops every VLAN that it has not been told of. */
	if (is_refused || has_driver(port, "net_virtio"))
		rte_eth_promiscuous_enable(port->id);
	memcpy(mac, address.addr_bytes, ETH_ALEN);
}

static void await_link(const struct eth_port *port)
{
	struct rte_eth_link link;

	for (unsigned waited_ms = 0; waited_ms < LINK_PATIENCE_MS; waited_ms += LINK_LOOK_MS) {
		if (rte_eth_link_get_nowait(port->id, &link) || link.link_status)
			return;
		usleep(LINK_LOOK_MS * 1000);
	}
	host_log(LOG_LEVEL_WARNING, "%s has no link; check its cable and the switch's port",
		 port->name);
}

static int probe(const struct dpdk_device_setup *setup, struct eth_port *port, struct error *error)
{
	int result = eth_port_probe(port, setup->is_pci ? "pci" : "vdev", setup->name);

	if (result)
		return error_set(
			error, -ENODEV, "%s: DPDK cannot make the device: %s; check %s",
			setup->name, eal_complaint(result),
			setup->is_pci ? "that DPDK has a driver for it, and that no other "
					"program is using it"
				      : "its name and arguments, and that its driver is installed");
	if (setup->mtu > port->info.max_mtu)
		return error_set(error, -ERANGE,
				 "%s: MTU %u is above the %u that DPDK's driver takes; lower it",
				 port->name, setup->mtu, port->info.max_mtu);
	return 0;
}

static int start(const struct dpdk_device_setup *setup, struct dpdk_device *device,
		 struct eth_port *port, struct rte_mempool *pool, struct error *error)
{
	const struct eth_port_plan plan = {
		.conf = choose_conf(setup, port, device->queue_count),
		.queue_count = device->queue_count,
		/* vmxnet3 fills two receive rings of this size, and the pool is counted for one. */
		.ring_frames = DPDK_RING_FRAMES / (has_driver(port, "net_vmxnet3") ? 2 : 1),
		.needs_mtu_call = has_driver(port, "net_ena") || has_driver(port, "net_gve"),
		.pool = pool,
	};
	int result = eth_port_start(port, &plan);

	if (result)
		return error_set(error, -EIO, "%s: DPDK cannot start the device: %s; check %s",
				 setup->name, eal_complaint(result),
				 setup->is_pci
					 ? "its MTU and dpdk.queues"
					 : "its arguments, and that its peer is running if it "
					   "is a client");
	device->checks_udp = plan.conf.rxmode.offloads & RTE_ETH_RX_OFFLOAD_UDP_CKSUM;
	device->sums_udp = plan.conf.txmode.offloads & RTE_ETH_TX_OFFLOAD_UDP_CKSUM;
	set_filters(port, setup->mac, device->mac);
	if (setup->is_pci)
		await_link(port);
	return 0;
}

int device_port_open(const struct dpdk_device_setup *setup, struct dpdk_device *device,
		     struct eth_port *port, struct rte_mempool **pool, struct error *error)
{
	int result = probe(setup, port, error);

	if (result)
		return result;
	snprintf(device->driver, sizeof(device->driver), "%s", port->info.driver_name);
	device->mtu = setup->mtu;
	device->numa_node = setup->is_pci ? rte_eth_dev_socket_id(port->id) : -1;
	result = choose_queues(setup, port, &device->queue_count, error);
	if (!result)
		result = make_pool(setup, device, pool, error);
	return result ? result : start(setup, device, port, *pool, error);
}
