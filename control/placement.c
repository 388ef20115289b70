#include "control/placement.h"

#include <numa.h>

#include "control/nic/device.h"

struct placement placement_on(int node)
{
	struct placement placement = { .node = NO_NODE };
	struct bitmask *cpus;

	if (node < 0 || numa_available() < 0)
		return placement;
	cpus = numa_allocate_cpumask();
	if (numa_node_to_cpus(node, cpus) == 0)
		placement.node = node;
	for (unsigned cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (numa_bitmask_isbitset(cpus, cpu))
			CPU_SET(cpu, &placement.cpus);
	numa_bitmask_free(cpus);
	return placement;
}

struct placement placement_find(const struct bypass_options *options)
{
	struct pci_address address;
	struct nic_device device;
	struct error ignored; /* opening the bypass reports a device that is not there */
	int result = pci_address_parse(options->dpdk_device, &address)
			     ? nic_device_inspect(&address, &device, &ignored)
			     : nic_device_of_interface(options->interface, &device, &ignored);

	return placement_on(result ? NO_NODE : device.numa_node);
}

static void add_cpus(struct cpu_list *list, const cpu_set_t *cpus)
{
	for (int cpu = 0; cpu < CPU_SETSIZE && list->count < ARRAY_SIZE(list->cpus); cpu++)
		if (CPU_ISSET(cpu, cpus))
			list->cpus[list->count++] = cpu;
}

struct cpu_list placement_choose(const struct placement *placement, const cpu_set_t *allowed,
				 unsigned workers)
{
	struct cpu_list list = { 0 };
	cpu_set_t near, far;

	CPU_AND(&near, allowed, &placement->cpus);
	CPU_XOR(&far, allowed, &near);
	add_cpus(&list, &near);
	if (list.count < MAX(workers, 1))
		add_cpus(&list, &far);
	return list;
}

int placement_find_stray(const struct placement *placement, const struct cpu_list *cpus,
			 unsigned workers)
{
	for (unsigned i = 0; placement->node != NO_NODE && i < MIN(workers, cpus->count); i++)
		if (!CPU_ISSET(cpus->cpus[i], &placement->cpus))
			return cpus->cpus[i];
	return -1;
}

void placement_prefer(const struct placement *placement)
{
	if (placement->node != NO_NODE)
		numa_set_preferred(placement->node);
}
