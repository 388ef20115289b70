#include "dpdk/module/eth_port.h"

#include <rte_dev.h>

#include "dpdk/module/eal.h"

static int plug_in(struct eth_port *port, const char *bus, const char *device)
{
	size_t name_len = strcspn(device, ",");
	const char *arguments = device[name_len] ? device + name_len + 1 : "";
	int result;

	snprintf(port->name, sizeof(port->name), "%.*s", (int)name_len, device);
	eal_forget_complaint();
	result = rte_eal_hotplug_add(bus, port->name, arguments);
	if (result)
		return result;
	port->bus = bus;
	result = rte_eth_dev_get_port_by_name(port->name, &port->id);
	port->is_found = !result;
	return result ? result : rte_eth_dev_info_get(port->id, &port->info);
}

int eth_port_probe(struct eth_port *port, const char *bus, const char *device)
{
	int result = plug_in(port, bus, device);

	if (!port->bus || port->is_found)
		return result;
	/* Unplugging allocates, so an earlier close may have left the device, with no port. */
	eth_port_close(port);
	return plug_in(port, bus, device);
}

static int set_up_rings(const struct eth_port *port, const struct eth_port_plan *plan)
{
	uint16_t receive_frames = (uint16_t)plan->ring_frames, send_frames = receive_frames;
	unsigned node = (unsigned)rte_eth_dev_socket_id(port->id);
	int result = rte_eth_dev_adjust_nb_rx_tx_desc(port->id, &receive_frames, &send_frames);

	for (uint16_t i = 0; !result && i < plan->queue_count; i++) {
		result =
			rte_eth_rx_queue_setup(port->id, i, receive_frames, node, NULL, plan->pool);
		if (!result)
			result = rte_eth_tx_queue_setup(port->id, i, send_frames, node, NULL);
	}
	return result;
}

int eth_port_start(struct eth_port *port, const struct eth_port_plan *plan)
{
	uint16_t count = (uint16_t)plan->queue_count;
	int result;

	eal_forget_complaint();
	result = rte_eth_dev_configure(port->id, count, count, &plan->conf);
	if (!result && plan->needs_mtu_call)
		result = rte_eth_dev_set_mtu(port->id, (uint16_t)plan->conf.rxmode.mtu);
	if (!result)
		result = set_up_rings(port, plan);
	return result ? result : rte_eth_dev_start(port->id);
}

void eth_port_close(struct eth_port *port)
{
	int result = 0;

	if (port->is_found) {
		rte_eth_dev_stop(port->id);
		rte_eth_dev_close(port->id);
	}
	eal_forget_complaint();
	if (port->bus)
		result = rte_eal_hotplug_remove(port->bus, port->name);
	if (result)
		host_log(LOG_LEVEL_WARNING,
			 "%s: DPDK did not let go of the device: %s; restart yodeld to free it",
			 port->name, eal_complaint(result));
	*port = (struct eth_port){ 0 };
}
