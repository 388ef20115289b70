/* Keeps workers and their memory on the NUMA node of the NIC that they serve. */
#pragma once

#include <sched.h>

#include "control/bypass/bypass.h"
#include "control/config/cpus.h"

#define NO_NODE (-1)

struct placement {
	int node; /* NO_NODE if there is no NIC, or the firmware gives it none */
	cpu_set_t cpus; /* all of that node's, whether or not we may use them */
};

struct placement placement_on(int node);
/* That of dpdk.device if it is a PCI device, and else that of bypass.interface. */
struct placement placement_find(const struct bypass_options *options);

/* Lists the CPUs of `allowed` that are on the node. Those of other nodes follow only if there are
 * none, or fewer than `workers`, which is 0 for auto. */
struct cpu_list placement_choose(const struct placement *placement, const cpu_set_t *allowed,
				 unsigned workers);
/* The first CPU that one of the workers has on another node, or -1. */
int placement_find_stray(const struct placement *placement, const struct cpu_list *cpus,
			 unsigned workers);

/* From now on this thread, and those that it starts, take memory from the node while it has any.
 * That includes what the kernel allocates for them. */
void placement_prefer(const struct placement *placement);
