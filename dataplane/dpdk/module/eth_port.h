/* The life of one of DPDK's Ethernet ports, on the control thread.
 *
 * Each call gives 0 or a negative errno, for eal_complaint().
 */
#pragma once

#include "dpdk/module.h"

/* After ours, since DPDK has macros of the same names and meanings. */
#include <rte_ethdev.h>

/* Zeroed, it is closed. */
struct eth_port {
	const char *bus; /* NULL until the device has been probed */
	char name[RTE_ETH_NAME_MAX_LEN];
	bool is_found;
	uint16_t id;
	struct rte_eth_dev_info info;
};

struct eth_port_plan {
	struct rte_eth_conf conf;
	unsigned queue_count, ring_frames; /* each way; a ring is cut to what the device allows */
	bool needs_mtu_call; /* the driver never tells its device the MTU in `conf` */
	struct rte_mempool *pool;
};

/* `device` is a name, then DPDK's arguments for it. Close the port after a failure too. */
int eth_port_probe(struct eth_port *port, const char *bus, const char *device);
int eth_port_start(struct eth_port *port, const struct eth_port_plan *plan);
/* Unplugs the device, so that DPDK holds nothing of it, and it can be probed again. */
void eth_port_close(struct eth_port *port);
