/* Between yodeld and its DPDK module. Both come from one build, so this is no stable interface. */
#pragma once

#include "base/log.h"
#include "dpdk/dpdk.h"

#define DPDK_MODULE_FILE "yodel-dpdk.so"
#define DPDK_MODULE_SYMBOL "yodel_dpdk_module"

typedef void dpdk_log_function(enum log_level level, const char *format, ...) PRINTF_LIKE(2, 3);

struct dpdk_af_xdp_setup {
	const char *device; /* a name, then DPDK's arguments for it */
	/* Called once the driver has let go of a port that had opened. */
	void (*closed)(void *context);
	void *context;
};

struct dpdk_module {
	const char *version; /* first, so that a module of any other version can be told apart */
	/* DPDK can start only once, so a later call repeats the first one's result. */
	int (*start)(bool for_pci, const char *eal, dpdk_log_function *log, struct error *error);
	int (*open_af_xdp)(const struct dpdk_af_xdp_setup *setup, struct queue **queue,
			   struct error *error);
	int (*open_device)(const struct dpdk_device_setup *setup, struct dpdk_device **device,
			   struct error *error);
	void (*close_device)(struct dpdk_device *device);
	struct dpdk_device_status (*device_status)(const struct dpdk_device *device);
	void (*free)(void *memory); /* rte_free() */
};

/* In yodeld: the module, once dpdk_start() has loaded it. */
const struct dpdk_module *dpdk_module(void);
