/* The port of dpdk.device: chooses its queues and offloads from what it can do, and starts it. */
#pragma once

#include "dpdk/module/eth_port.h"

/* Fills in what `device` says of the port. After a failure too, the caller closes the port and
 * frees the pool. */
int device_port_open(const struct dpdk_device_setup *setup, struct dpdk_device *device,
		     struct eth_port *port, struct rte_mempool **pool, struct error *error);
