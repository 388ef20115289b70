#include "control/yodeld/device_report.h"

#include <net/if.h>

#include "control/bypass/bypass.h"
#include "dpdk/dpdk.h"

static void add_counters(json_t *object, struct dpdk_device_counters counters)
{
#define X(name, help) json_object_set_new(object, #name, json_integer((json_int_t)counters.name));
	DPDK_DEVICE_COUNTERS(X)
#undef X
}

json_t *describe_device(const struct dpdk_device *device)
{
	struct dpdk_device_status status;
	char interface[IF_NAMESIZE];
	const uint8_t *mac;
	json_t *counters;

	if (!device)
		return json_null();
	status = dpdk_device_status(device);
	mac = device->mac;
	counters = json_object();
	add_counters(counters, status.counters);
	/* clang-format off */
	return json_pack("{ss so si so sb so sb sb ss ss? so}",
		"driver", device->driver,
		"mac", json_sprintf("%02x:%02x:%02x:%02x:%02x:%02x",
				    mac[0], mac[1], mac[2], mac[3], mac[4], mac[5]),
		"mtu", device->mtu,
		"numa_node", device->numa_node < 0 ? json_null() : json_integer(device->numa_node),
		"link_up", status.link_is_up,
		"speed_mbps", status.speed_mbps ? json_integer(status.speed_mbps) : json_null(),
		"receive_checksums", device->checks_udp,
		"send_checksums", device->sums_udp,
		"exception", bypass_exception_names[device->exception],
		"interface", if_indextoname(device->ifindex, interface),
		"counters", counters);
	/* clang-format on */
}

void add_device_counters(json_t *object, const struct dpdk_device *device)
{
	add_counters(object, dpdk_device_totals(device));
}
