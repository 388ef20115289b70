/* Between yodeld and its DPDK module. Both come from one build, so this is no stable interface. */
#pragma once

#include "base/log.h"
#include "dpdk/dpdk.h"

#define DPDK_MODULE_FILE "yodel-dpdk.so"
#define DPDK_MODULE_SYMBOL "yodel_dpdk_module"

typedef void dpdk_log_function(enum log_level level, const char *format, ...) PRINTF_LIKE(2, 3);

struct dpdk_port_setup {
	const char *device; /* a name, then DPDK's arguments for it */
	bool is_af_xdp;
	uint8_t *mac; /* optional: receives the port's */
	/* Optional: called once the driver has let go of a port that had opened. */
	void (*closed)(void *context);
	void *context;
};

struct dpdk_module {
	const char *version; /* first, so that a module of any other version can be told apart */
	/* DPDK can start only once, so a later call repeats the first one's result. */
	int (*start)(const char *eal, dpdk_log_function *log, struct error *error);
	int (*open)(const struct dpdk_port_setup *setup, struct queue **queue, struct error *error);
	void (*free)(void *memory); /* rte_free() */
};

/* In yodeld: the module, once dpdk_start() has loaded it. */
const struct dpdk_module *dpdk_module(void);
