/* A queue that is a port of its own, on DPDK's af_xdp driver. Closing it closes the port. */
#pragma once

#include "dpdk/module.h"

int af_xdp_queue_open(const struct dpdk_af_xdp_setup *setup, struct queue **queue,
		      struct error *error);
