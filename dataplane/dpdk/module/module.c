#include "dpdk/module/af_xdp_queue.h"
#include "dpdk/module/device.h"
#include "dpdk/module/eal.h"

#include <rte_malloc.h>

__attribute__((visibility("default"))) const struct dpdk_module yodel_dpdk_module = {
	.version = YODEL_VERSION,
	.start = eal_start,
	.open_af_xdp = af_xdp_queue_open,
	.open_device = device_open,
	.close_device = device_close,
	.device_status = device_status,
	.free = rte_free,
};
